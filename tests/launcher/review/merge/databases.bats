#!/usr/bin/env bats
# An SQLite database and its side files are one thing: in the view, in the groups and in conflicts.

bats_load_library common.bash
bats_load_library review.bash

# sql FILE STATEMENT [crash]: prints the rows. A crash leaves the side files behind.
sql() {
    python3 - "$@" <<'END'
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
print(*(row[0] for row in database.execute(sys.argv[2])), flush=True)
os._exit(0) if sys.argv[3:] else database.close()
END
}
export -f sql

insert() {
    sql app.db "insert into t values ('$1')" "${@:2}" >/dev/null
}
export -f insert

# assert_rows FOLDER ROWS
assert_rows() {
    assert_equal "$(sql "$1/app.db" 'pragma integrity_check')" ok
    assert_equal "$(sql "$1/app.db" 'select * from t')" "$2"
}

setup() {
    common_setup
    sql app.db 'pragma journal_mode = wal'
    sql app.db 'create table t (word)'
    put .gitignore $'*-wal\n*-shm'
    git_init
}

@test "the project's write-ahead log goes with the database that has taken it in, although git ignores it" {
    insert user crash
    session 'insert agent'
    assert_changes "modified app.db" "deleted app.db-shm" "deleted app.db-wal"
    gym merge app.db
    assert_missing app.db-wal
    assert_rows . "user agent"
}

@test "the session's write-ahead log comes with its database, also when that is unchanged" {
    session 'insert agent crash'
    assert_changes "modified app.db" "added app.db-shm" "added app.db-wal"
    gym merge
    gym undo
    assert_missing app.db-wal
    gym merge
    assert_rows . agent
}

@test "a log that the project gets later stays out of the view, and is a conflict" {
    start_session
    agent 'insert agent'
    insert user crash
    gymfs status "$VIEW"
    assert_rows "$VIEW" agent
    assert_changes "modified app.db conflict" "deleted app.db-shm conflict" \
        "deleted app.db-wal conflict"
    assert_refuses
    gym merge --prefer session
    assert_missing app.db-wal
    gym undo
    gym merge --prefer host
    assert_rows "$VIEW" user
    assert_rows . user
}

@test "the view keeps its database when the host writes to the project's" {
    start_session
    agent 'insert agent crash'
    insert user
    gymfs status "$VIEW"
    assert_refuses
    assert_rows "$VIEW" agent
    gym discard -y app.db
    assert_changes
    assert_rows "$VIEW" user
}

@test "a database that is open on the host is not replaced" {
    sql app.db 'pragma journal_mode = delete'
    session 'insert agent'
    python3 - <<'END'
import sqlite3, subprocess
database = sqlite3.connect("app.db", isolation_level=None)
database.execute("begin immediate")
assert subprocess.run(["gym", "merge"]).returncode == 1
END
    gym merge
    assert_rows . agent
}

@test "to read a database changes nothing" {
    sql app.db 'select * from t' crash
    session "sql app.db 'select * from t'"
    assert_changes
}

@test "rows that only the project's log has are the user's work, although git has the database" {
    insert user crash
    start_session
    agent 'insert agent; git checkout app.db'
    assert_refuses
    agent 'rm app.db'
    assert_refuses
    assert_rows . user
}
