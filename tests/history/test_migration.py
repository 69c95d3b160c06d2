"""A history that keeps each test's file in `tests` is carried over whole by its next writer."""

import sqlite3
from contextlib import closing

from rocm_ci.history import store

FILE_IN_TESTS = """
DROP TABLE tests;
DROP TABLE stats;
CREATE TABLE tests (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, file TEXT NOT NULL);
CREATE TABLE stats (suite, test, run, seconds, setup_seconds, width, runs, failures, since_failure);
INSERT INTO tests VALUES (1, 'a.py::test_a', 'a.py'), (9, 'pruned', 'b.py');
DELETE FROM tests WHERE id = 9;
INSERT INTO stats VALUES (2, 1, 3, 1.5, 0.25, 4, 7, 5, 6);
"""


def test_files_move_to_stats_and_no_id_is_used_again(tmp_path):
    path = tmp_path / store.NAME
    with store.opened(path, write=True):
        pass
    with closing(sqlite3.connect(path)) as db:
        db.executescript(FILE_IN_TESTS)
    with store.opened(path, write=True) as db:
        db.execute("INSERT INTO tests VALUES (NULL, 'new')")
    with store.opened(path, write=True) as db:
        assert db.execute("SELECT * FROM tests ORDER BY id").fetchall() == [(1, "a.py::test_a"), (10, "new")]
        assert db.execute("SELECT * FROM stats").fetchall() == [(2, 1, 3, "a.py", 1.5, 0.25, 4, 7, 5, 6)]
