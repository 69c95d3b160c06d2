"""A merge, from the command to the API call. While it waits, its state lies in our reply, and events resume it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from fnmatch import fnmatchcase

from rocm_ci.bot import rules
from rocm_ci.bot.desk import BOT_WORKFLOW, Desk, Refusal
from rocm_ci.bot.testing import Testing
from rocm_ci.config.rules import MergeRule
from rocm_ci.github import pulls, runs
from rocm_ci.github.checks import Check, checks_of
from rocm_ci.github.client import Refused, Unreachable, segment
from rocm_ci.github.comments import Comment, Thread
from rocm_ci.github.pulls import Pull
from rocm_ci.pipeline import work
from rocm_ci.pipeline.labels import MERGING
from rocm_ci.report.markdown import bullets, code
from rocm_ci.results.codec import decode_nested

_STATE_PATIENCE = 15  # times to ask
_MOST_IGNORED = 2_000  # that fit into a comment


@dataclass(frozen=True)
class Order:
    by: str
    head: str
    base_branch: str
    ignored: list[str] = field(default_factory=list)
    reason: str = ""  # of a forced merge


@dataclass
class Merge:
    desk: Desk
    pull: Pull
    order: Order

    def failing(self) -> dict[str, str]:
        testing = Testing(self.desk, self.pull)
        return rules.failures(testing.standing, self._checks(testing))

    def vet(self, also: Sequence[str] = ()) -> list[MergeRule]:
        """All that people decide. Returns the rules that allow the merge."""
        desk, pull, github = self.desk, self.pull, self.desk.github
        if reasons := rules.of_state(pull):
            raise Refusal(*reasons)
        plain = not (self.order.ignored or self.order.reason)
        if not ((plain and self.order.by == pull.author) or github.can_write(self.order.by)):
            raise Refusal(f"{code(self.order.by)} no longer has write access. Someone who has must ask.")
        commits = None if pulls.is_trusted(github, pull) else self._approvable()
        approved = rules.approvals(pulls.reviews_of(github, pull), pull.author, commits)
        allowed, reasons = rules.allowing(
            desk.config.merge.rules, pull, pulls.files_of(github, pull), approved, self._may
        )
        for login in filter(github.can_write, approved.objections):
            reasons.append(f"{code(login)} asked for changes. Get their approval, or dismiss that review.")
        reasons += [] if self.order.reason else rules.of_labels(desk.config.merge, pull, desk.name)
        if reasons:
            raise Refusal(*reasons, *also)
        return allowed

    def advance(self) -> str | None:
        """Merge if nothing is left to wait for, and else say what is."""
        moved = self.order.head != self.pull.head and self.order.head not in self._approvable()
        if moved or self.pull.base_branch != self.order.base_branch:
            raise Refusal("A new commit or base branch has cancelled the merge. Ask again.")
        if self.order.reason:
            self.vet()
            return None
        testing = Testing(self.desk, self.pull)
        checks = self._checks(testing)
        # While the pipeline runs, what failed before may yet be replaced.
        standing = replace(testing.standing, jobs=[], problems=[]) if testing.busy else testing.standing
        failing = [why for key, why in rules.failures(standing, checks).items() if key not in self.order.ignored]
        if failing:
            ways = (
                f"{self.desk.command('rerun')} tries again, and {self.desk.command('merge -i')} ignores what fails now"
            )
            failing = [*dict.fromkeys(failing), f"Push a fix. With write access, {ways}."]
        allowed = self.vet(failing)
        if failing:
            raise Refusal(*failing)
        awaited = [*self._start(testing), *map(code, rules.awaited_checks(allowed, checks))]
        return f"Waiting for {', '.join(awaited[:20])}. {testing.held}".strip() if awaited else None

    def land(self) -> str:
        desk, pull, order = self.desk, self.pull, self.order
        if desk.stronger and not (order.reason or order.ignored):
            self._respect_protection()
        body = {"sha": pull.head, "merge_method": desk.config.merge.method}
        record = f"Forced by {order.by}: {order.reason}" if order.reason else ""
        record = record or (f"Merged by {order.by}, ignoring failures" if order.ignored else "")
        body |= {"commit_message": f"{pull.body}\n\n{record}".strip()} if record else {}
        try:
            desk.strongest.send("PUT", f"pulls/{pull.number}/merge", body)
        except Refused as refusal:
            # A lost answer, or another event's job, may have merged it.
            if not pulls.read_pull(desk.github, pull.number).merged:
                raise Refusal(f"GitHub refused: {code(refusal.reason)}. {self._remedy(refusal)}") from None
        forced = f" {code(order.by)} forced it, because: {code(order.reason, 2_000)}" if order.reason else ""
        ignored = f" {code(order.by)} had it ignore what failed." if order.ignored else ""
        return f"✅ Merged {pull.head[:10]}.{forced}{ignored}{self.test_trunk()}"

    def _respect_protection(self) -> None:
        """GitHub would let a strong token pass over it."""
        state = self.pull.merge_state
        for _ in range(_STATE_PATIENCE):
            if state != "unknown":
                break
            self.desk.github.sleep(2)
            state = pulls.read_pull(self.desk.github, self.pull.number).merge_state
        if state not in ("clean", "unstable", "has_hooks"):
            raise Refusal(f"GitHub gives its state as {code(state)}. See what the merge box lacks, and ask again.")

    def _remedy(self, refusal: Refused) -> str:
        if refusal.status == 409 or "was modified" in refusal.reason:
            return "A branch moved meanwhile. Ask again."
        if self.desk.stronger:
            return "Mend that, or check what the bot's `token` may do."
        return (
            "Mend that. The workflow's own token cannot pass over a required check; for that, give the bot a `token`."
        )

    def test_trunk(self) -> str:
        """A merge with the job's own token raises no push event."""
        desk, branch = self.desk, self.pull.base_branch
        if desk.stronger or not any(
            fnmatchcase(branch, name) for name in desk.config.trunk or [self.pull.default_branch]
        ):
            return ""
        try:
            merged = pulls.read_pull(desk.github, self.pull.number).merge_commit

            def started() -> bool:
                return any(run.file == desk.workflow for run in runs.list_runs(desk.github, head_sha=merged))

            if not started():
                desk.github.create(f"actions/workflows/{segment(desk.workflow)}/dispatches", {"ref": branch}, started)
        except Unreachable as trouble:
            return f" Trunk's tests did not start ({code(str(trouble))}); start {code(desk.workflow)} by hand."
        return ""

    def _start(self, testing: Testing) -> list[str]:
        """Start the required work. Returns what is awaited."""
        config = self.desk.config
        done = testing.standing.done
        missing = [
            each for each in dict.fromkeys([*work.for_merging(config), *testing.standing.pending]) if each not in done
        ]
        labels = work.labels_for(
            config, [each for each in missing if each not in work.for_labels(config, self.pull.labels)]
        )
        wanted = work.for_labels(config, {*self.pull.labels, *labels})
        if barred := [str(each) for each in missing if each not in wanted]:
            fix = "Take the `test-config/` labels off, or give that suite a label under `triggers`."
            raise Refusal(f"No label starts {code(', '.join(barred))}, which a merge requires. {fix}")
        self.desk.add_labels(self.pull, labels)
        testing = Testing(self.desk, replace(self.pull, labels=(*self.pull.labels, *labels))) if labels else testing
        if missing and not testing.held and not testing.catch_up():
            raise Refusal(
                f"{code(str(missing[0]))} has not run. Start it with {self.desk.command('rerun')}, and ask again."
            )
        return [code(str(each)) for each in missing] or (["the tests"] if testing.busy or testing.held else [])

    def _checks(self, testing: Testing) -> list[Check]:
        """The pipeline is judged by its summaries, since a shard's job is red even for an excused failure."""
        apart = (self.desk.workflow, self.desk.own_workflow, BOT_WORKFLOW)
        return checks_of(self.desk.github, self.pull.head, testing.all_runs, apart)

    def _approvable(self) -> set[str]:
        """The head, and the commits that we rebased to make it."""
        commits = {self.pull.head}
        for comment in reversed(Thread(self.desk.github, self.pull.number).ours()):
            old, new = comment.state.get("rebased") or ("", "")
            commits |= {old} if new in commits else set()
        return commits

    def _may(self, rule: MergeRule, login: str) -> bool:
        if not rule.approvers:
            return self.desk.github.can_write(login)
        names = [name.removeprefix("@").lower() for name in rule.approvers]
        return login.lower() in names or any(self._is_member(name, login) for name in names if "/" in name)

    def _is_member(self, team: str, login: str) -> bool:
        if not self.desk.stronger:
            raise Refusal(
                f"The workflow's own token cannot read the team {code(team)}. Give the bot a `token` that can."
            )
        org, _, slug = team.partition("/")
        found = self.desk.stronger.find(f"/orgs/{segment(org)}/teams/{segment(slug)}/memberships/{segment(login)}")
        return bool(found) and found["state"] == "active"


def ignoring(merge: Merge) -> Order:
    keys = list(merge.failing())
    if len(keys) > _MOST_IGNORED:
        raise Refusal(f"Over {_MOST_IGNORED:,} failures are too many to ignore. Mend them, or use `merge -f`.")
    return replace(merge.order, ignored=keys)


def pursue(merge: Merge, reply: Comment) -> None:
    """Take the merge as far as it can go now, and say in the reply where it stands."""
    desk, number = merge.desk, merge.pull.number
    thread, before = Thread(desk.github, number), reply.state.get("before", "")
    try:
        if waiting := merge.advance():
            text = f"{before}⏳ I will merge {merge.pull.head[:10]} when nothing blocks. {waiting}"
            thread.edit(reply, text, merge=asdict(merge.order))
            desk.add_labels(merge.pull, [MERGING])
            return
        text = merge.land()
    except Refusal as refusal:
        text = f"❌ Not merged.\n\n{bullets(refusal.args)}"
    thread.edit(reply, before + text, merge=None)
    desk.remove_label(number, MERGING)


def resume(desk: Desk, pull: Pull) -> None:
    """Of several waiting merges, the last that was asked for counts. Taking the label off cancels it."""
    thread = Thread(desk.github, pull.number)
    waiting = [comment for comment in thread.ours() if comment.state.get("merge")]
    reply = waiting.pop() if waiting else None
    withdraw(thread, waiting)
    if reply is None:
        if MERGING in pull.labels:
            desk.remove_label(pull.number, MERGING)
        return
    merge = Merge(desk, pull, decode_nested(Order, reply.state["merge"]))
    if MERGING in pull.labels and not pull.merged:
        pursue(merge, reply)
        return
    # The job that merged it may have died before it could start trunk's run.
    text = (
        f"✅ Merged.{merge.test_trunk()}" if pull.merged else f"The merge is cancelled, as `{MERGING}` was taken off."
    )
    thread.edit(reply, text, merge=None)
    desk.remove_label(pull.number, MERGING)


def withdraw(thread: Thread, replies: Sequence[Comment]) -> None:
    for reply in replies:
        if reply.state.get("merge"):
            thread.edit(reply, "A later command has replaced this merge.", merge=None)


def resume_all(desk: Desk) -> None:
    for issue in list(desk.github.pages("issues", labels=MERGING, state="all")):
        if "pull_request" in issue:
            resume(desk, pulls.read_pull(desk.github, issue["number"]))
