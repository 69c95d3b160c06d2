"use strict";
// All text comes from tests, so it enters the page only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const PAGE = 50;
const OUTCOMES = ["failed", "flaky", "skipped", "passed"];
const TROUBLE = "failed or flaky";
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const unique = (values) => [...new Set(values)].filter(Boolean).sort();

function make(tag, attributes, ...children) {
  const drawn = ["svg", "rect", "title"].includes(tag);
  const element = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

function link(url, attributes, text) {
  return /^https?:\/\//.test(url || "") ? make("a", { href: url, rel: "noreferrer", ...attributes }, text) : null;
}

function section(title, wide, ...content) {
  const attributes = { class: wide ? "wide" : "", "aria-label": title };
  document.querySelector("main").append(make("section", attributes, make("h2", {}, title), ...content));
}

// The first `texts` columns are text, and the rest figures.
function table(heads, rows, texts = 1) {
  if (!rows.length) return make("p", { class: "dim" }, "None.");
  const line = (tag, cells) =>
    make("tr", {}, cells.map((cell, column) => make(tag, { class: column < texts ? "" : "number" }, cell)));
  return make("table", {}, make("thead", {}, line("th", heads)), make("tbody", {}, rows.map((row) => line("td", row))));
}

function showHead() {
  byId("answer").textContent = data.green ? "✓ Nothing blocks" : "✗ Something blocks";
  byId("answer").className = data.green ? "good" : "bad";
  byId("headline").textContent = ["rocm-ci", ...data.commits, data.headline].join(" · ");
  for (const [kind, lines] of [["bad", data.problems], ["dim", data.notes]]) {
    byId("problems").append(...lines.slice(0, PAGE).map((line) => make("li", { class: kind }, line)));
  }
  byId("theme").addEventListener("click", () => {
    const style = document.documentElement.style;
    const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    style.colorScheme = dark ? "light" : "dark";
  });
}

function testRow([id, place, outcome, seconds, more = {}]) {
  const { platform, suite, family } = data.places[place];
  const where = [platform, suite].filter((name) => name !== "default");
  const colour = more.blocks ? "bad" : { passed: "good", skipped: "dim" }[outcome] || "warn";
  const summary = make(
    "summary",
    {},
    make("b", { class: colour }, more.verdict || outcome),
    make("code", {}, id),
    make("span", { class: "dim" }, [...where, duration(seconds)].join(" · ")),
    more.message && make("span", { class: "message" }, more.message),
  );
  const facts = [outcome, family, more.gpu && `GPU ${more.gpu}`, more.evidence].filter(Boolean).join(" · ");
  const texts = [more.reproduce, more.details].filter(Boolean).map((text) => make("pre", {}, text));
  return make("li", {}, make("details", {}, summary, make("p", {}, facts, " ", link(more.url, {}, "Evidence")), texts));
}

function showTests() {
  const choices = {
    outcome: [TROUBLE, ...OUTCOMES],
    verdict: unique(data.tests.map((test) => test[4]?.verdict)),
    platform: unique(data.places.map((place) => place.platform)),
    family: unique(data.places.map((place) => place.family)),
  };
  for (const [name, values] of Object.entries(choices)) {
    byId(name).append(make("option", { value: "" }, "all"), ...values.map((value) => make("option", { value }, value)));
  }
  const troubled = (outcome) => outcome === "failed" || outcome === "flaky";
  byId("outcome").value = data.tests.some((test) => troubled(test[2])) ? TROUBLE : "";
  const list = byId("tests");
  let found = [];
  let texts = null;

  function extend() {
    const shown = list.children.length;
    list.append(...found.slice(shown, shown + PAGE).map(testRow));
    byId("found").textContent = `Showing ${number(list.children.length)} of ${number(found.length)}`;
    byId("more").hidden = list.children.length === found.length;
    return list.children[shown];
  }

  function filter() {
    const [outcome, verdict, platform, family] = Object.keys(choices).map((name) => byId(name).value);
    const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length) texts ??= data.tests.map((test) => `${test[0]} ${test[4]?.message || ""}`.toLowerCase());
    const places = data.places.map((place) => ["", place.platform].includes(platform) && ["", place.family].includes(family));
    found = data.tests.filter(
      (test, index) =>
        places[test[1]] &&
        (outcome === TROUBLE ? troubled(test[2]) : !outcome || test[2] === outcome) &&
        (!verdict || test[4]?.verdict === verdict) &&
        words.every((word) => texts[index].includes(word)),
    );
    list.replaceChildren();
    extend();
  }

  byId("filters").addEventListener("input", (event) => {
    // Disabled tests are skipped, which the first choice of outcome would hide.
    if (event.target.id === "verdict" && byId("outcome").value === TROUBLE) byId("outcome").value = "";
    filter();
  });
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("more").addEventListener("click", () => extend().querySelector("summary").focus());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
  filter();
}

function showFamilies() {
  const counts = new Map(unique(data.places.map((place) => place.family)).map((family) => [family, [0, 0, 0, 0]]));
  for (const [, place, outcome] of data.tests) counts.get(data.places[place].family)[OUTCOMES.indexOf(outcome)] += 1;
  const rows = [...counts].map(([family, figures]) => [family, ...figures.map(number)]);
  section("Tests by GPU family", !data.history, table(["Family", ...OUTCOMES], rows));
}

function showTimeline() {
  const end = data.lanes.reduce((most, lane) => lane.bars.reduce((last, bar) => Math.max(last, bar[1]), most), 0.001);
  const rect = ([start, stop, failed, tests, first]) => {
    const width = Math.max(stop - start, end / (failed ? 250 : 1000));
    const about = `${first}${tests > 1 ? ` and ${number(tests - 1)} more` : ""}: ${duration(stop - start)}`;
    return make("rect", { x: Math.min(start, end - width), width, height: 1, class: failed ? "bad" : "" }, make("title", {}, about));
  };
  const lanes = data.lanes.map(({ name, bars }) => {
    const failures = bars.filter((bar) => bar[2]);
    const first = failures.length ? `first failure at ${duration(failures[0][1])}` : "no failure";
    const label = `${name}: ends at ${duration(bars.at(-1)[1])}, ${first}`;
    const frame = { viewBox: `0 0 ${end} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label };
    // Failures go on top, since a short one is drawn wider than it was.
    return make("div", { class: "lane" }, name, make("svg", frame, [...bars.filter((bar) => !bar[2]), ...failures].map(rect)));
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => make("span", {}, share ? duration(share * end) : "0"));
  const axis = make("div", { class: "lane dim" }, "Red is a failure", make("div", { class: "axis" }, ticks));
  if (lanes.length) section("Timeline", true, lanes, axis);
}

function showTrunk({ commits, cells }) {
  const mark = (cell) => {
    if (!cell) return make("span", { class: "cell dim", title: "Not run" }, "·");
    const [kind, sign] = cell.failed ? ["bad", "✗"] : cell.whole ? ["good", "✓"] : ["warn", "?"];
    const state = `${number(cell.passed)} passed, ${number(cell.failed)} failed${cell.whole ? "" : ", incomplete"}`;
    const about = `${cell.commit.slice(0, 7)} on ${cell.platform}: ${state}`;
    const attributes = { class: `cell ${kind}`, title: about, "aria-label": about };
    return link(cell.url, attributes, sign) || make("span", attributes, sign);
  };
  const head = make("tr", {}, make("td", {}), commits.map((commit) => make("th", { scope: "col" }, commit.slice(0, 7))));
  const rows = unique(cells.map((cell) => cell.platform)).map((platform) => {
    const own = new Map(cells.filter((cell) => cell.platform === platform).map((cell) => [cell.commit, cell]));
    return make("tr", {}, make("th", { scope: "row" }, platform), commits.map((commit) => make("td", {}, mark(own.get(commit)))));
  });
  section("Trunk, newest first", true, make("table", { class: "grid" }, make("thead", {}, head), make("tbody", {}, rows)));
}

function showSkips({ skips }) {
  const rows = skips.map(([family, skipped, total]) => [family, number(skipped), `${((100 * skipped) / (total || 1)).toFixed(1)}%`]);
  section("Skips on trunk by GPU family", false, table(["Family", "skipped", "share"], rows));
}

function showRankings({ flakiest, slowest, first_failures: firsts }) {
  const name = (text) => make("code", {}, text);
  const flaky = flakiest.map((flake) => [name(flake.test), flake.place.platform, `${flake.times.length} of ${flake.runs}`]);
  section("Flakiest tests", false, table(["Test", "Platform", "runs"], flaky, 2));
  const slow = slowest.map(([test, platform, seconds]) => [name(test), platform, duration(seconds)]);
  section("Slowest tests", false, table(["Test", "Platform", "time"], slow, 2));
  const median = (column) => duration(firsts.map((row) => row[column]).sort((a, b) => a - b)[firsts.length >> 1]);
  const gist = firsts.length && `Over ${number(firsts.length)} failing shards, the median is ${median(1)}, in a run of ${median(2)}.`;
  const latest = firsts.slice(0, 10).map(([commit, first, all]) => [name(commit.slice(0, 7)), duration(first), duration(all)]);
  section("Time to first failure", true, gist ? make("p", {}, gist) : "", table(["Commit", "first failure", "whole run"], latest));
}

showHead();
showTests();
showTimeline();
if (data.history) showTrunk(data.history);
showFamilies();
if (data.history) showSkips(data.history);
if (data.history) showRankings(data.history);
