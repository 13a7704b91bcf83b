"""Tests re-imports, versions, drafts, tours and leases through the command, on SQLite and on PostgreSQL."""

import gzip
import json
import shutil
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import BUILD, ROOT
from ros_messages import generate_scene
from test_operating import wait_until

LIFT = "east"


def start_server(shell, store, *flags):
    server = shell.start_process("bellhop-server", "--db", store, "--listen", "127.0.0.1:0", *flags)
    shell.env["BELLHOP_SERVER"] = server.address
    return server


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request):
    return "maps.db" if request.param == "sqlite" else request.getfixturevalue("postgres").create_database()


@pytest.fixture
def bellhop(bare_shell, store):
    """Runs a `bellhop` command line against a server on `store`, and returns its stdout and stderr."""

    def run_command(command, check=True):
        return bare_shell("bash", "-c", f"bellhop {command} 2>&1", check=check)

    run_command.server = start_server(bare_shell, store)
    return run_command


def write_manifest(shell, name, rows):
    """Writes NAME.csv and its images. Each row is (seed, level, place, tour)."""
    for seed, *_ in rows:
        generate_scene(seed).save(shell.directory / f"{seed}.jpg")
    lines = [f"{seed}.jpg,{level},{place},{tour},{seed / 7},0,{seed * 33.3}" for seed, level, place, tour in rows]
    (shell.directory / f"{name}.csv").write_text("\n".join(["image,level,place,tour,x,y,heading_deg", *lines]))


def list_labels(shell, map_name="site"):
    views = shell.run_json("bellhop", "map", "views", map_name)
    return [f"{view['name']} {view.get('level', '')}/{view['place']}" for view in views]


def localize_image(shell, image):
    best = shell.run_json("bellhop", "localize", "--map", "site", image)[0]["candidates"][0]
    return f"{best['level']}/{best['place']}"


def list_versions(shell):
    return shell.run_json("bellhop", "map", "versions", "site")[0]["versions"]


def request_lease(shell, robot, state, server=None):
    request = json.dumps({"map": "site", "lease": {"lift": LIFT, "robot": robot, "token": "t", "state": state}})
    address = server.address if server else shell.env["BELLHOP_SERVER"]
    return "granted" in shell("grpcurl", "-plaintext", "-d", request, address, "bellhop.v1.FleetService/UpdateLease")


@pytest.fixture
def site(bare_shell, bellhop):
    """`bellhop`, with a map of three places on one tour."""
    write_manifest(bare_shell, "first", [(1, 5, "hall", "walk"), (2, 5, "stairs", "walk"), (3, 5, "lab", "walk")])
    bellhop("map import site first.csv")
    return bellhop


def test_corrected_labels_update_views(bare_shell, site):
    write_manifest(bare_shell, "second", [(1, 5, "hall", "walk"), (2, 5, "hall", "walk"), (3, 6, "lab", "walk")])
    assert "2 updated" in site("map import site second.csv --dry-run")
    assert len(list_versions(bare_shell)) == 1
    assert "2 updated" in site("map import site second.csv")
    assert list_labels(bare_shell) == ["1.jpg 5/hall", "2.jpg 5/hall", "3.jpg 6/lab"]
    assert " ".join(site("map show site").split()).endswith("2 places LEVEL PLACE VIEWS LINKED TO 5 hall 2 6 lab 1")
    assert localize_image(bare_shell, "3.jpg") == "6/lab"

    site("place rename site 6/lab workshop")
    assert "3 already there" in site("map import site second.csv")
    assert list_labels(bare_shell)[2] == "3.jpg 6/workshop"
    site("map rollback site 1 --yes")
    assert "2 updated" in site("map import site second.csv")


def test_own_export_changes_nothing_and_older_export_keeps_panels_and_stops(bare_shell, bellhop):
    write_manifest(bare_shell, "tour", [(seed, 5, "", "walk") for seed in range(1, 5)])
    bellhop("map import site tour.csv")
    bellhop(f"lift store site {LIFT} {ROOT}/docs/panel.jpg")
    bellhop(f"lift stops site {LIFT} 5=1")
    bellhop("map export site old")
    versions = list_versions(bare_shell)
    assert "4 already there" in bellhop("map import site old")
    assert list_versions(bare_shell) == versions

    bellhop(f"lift confirm site {LIFT} 1=12A")
    bellhop(f"lift stops site {LIFT} 5=12A")
    expected = bellhop("lift list site") + bellhop("lift stops site")
    output = bellhop("map import site old")
    assert "kept the map's own panel of lift 'east'" in output
    assert "kept the map's own stops of lift 'east'" in output
    assert bellhop("lift list site") + bellhop("lift stops site") == expected

    version_id = list_versions(bare_shell)[-1]["id"]
    bellhop(f"lift forget site {LIFT}")
    bellhop(f"lift stops site {LIFT} --forget")
    bellhop(f"map rollback site {version_id} --yes")
    assert bellhop("lift list site") + bellhop("lift stops site") == expected


def test_rollback_undoes_merge_and_import_as_new_versions(bare_shell, site):
    original = site("map show site") + site("map views site")
    site("place merge site 5/stairs 5/hall")
    generate_scene(4).save(bare_shell.directory / "4.jpg")
    (bare_shell.directory / "more.csv").write_text(
        "\n".join(["image,name,level,place", *(f"4.jpg,{i},5,office" for i in range(40))])
    )
    site("map import site more.csv")
    assert list_versions(bare_shell)[-1]["what"] == "ImportViews more.csv: 40 views added"
    assert len(bare_shell.run_json("bellhop", "map", "history", "site")) == 3
    diff = site("map diff site 1")
    assert "- place 5/stairs\n" in diff
    assert diff.endswith("40 views added, 0 removed, 1 changed\n")

    assert "--yes" in site("map rollback site 1", check=False)
    assert "retains versions 1 to 3" in site("map rollback site 9 --yes", check=False)
    site("map rollback site 1 --yes")
    assert site("map show site") + site("map views site") == original
    assert [version["id"] for version in list_versions(bare_shell)] == [1, 2, 3, 4]
    assert site("map diff site 1 4") == "0 views added, 0 removed, 0 changed\n"
    site("map rollback site 3 --yes")
    assert localize_image(bare_shell, "4.jpg") == "5/office"
    assert len(site("deleted list").splitlines()) == 1


def test_purge_erases_from_all_versions_and_retention_frees_images(bare_shell, site):
    site("view delete site 3 --yes")
    site(f"deleted purge {bare_shell.run_json('bellhop', 'deleted', 'list')[0]['deletions'][0]['id']}")
    site("map rollback site 1 --yes")
    assert list_labels(bare_shell) == ["1.jpg 5/hall", "2.jpg 5/stairs"]

    write_manifest(bare_shell, "more", [(4, 5, "office", "")])
    site("map import site more.csv")
    site("map rollback site 1 --yes")
    assert "1 views removed by a rollback" in site("deleted list")
    site("map retention site 2")
    assert len(list_versions(bare_shell)) == 2
    assert "rollback" not in site("deleted list")


def test_draft_is_invisible_until_published(bare_shell, site, store):
    write_manifest(bare_shell, "next", [(1, 5, "hall", "walk"), (2, 5, "landing", "walk"), (4, 5, "", "annex")])
    assert "1 views added" in site("map import site next.csv --stage")
    site.server.kill()
    site.server.wait()
    start_server(bare_shell, store)
    assert list_labels(bare_shell) == ["1.jpg 5/hall", "2.jpg 5/stairs", "3.jpg 5/lab"]
    assert len(site("map list").splitlines()) == 2
    assert "annex" not in site("localize --map site 4.jpg")
    assert site("map diff site --draft").endswith("1 views added, 0 removed, 1 changed\n")
    assert "Verdict with the draft" in site("map check site")

    assert "version 2 has 4 views" in site("map publish site")
    assert list_labels(bare_shell) == ["1.jpg 5/hall", "2.jpg 5/landing", "3.jpg 5/lab", "4.jpg 5/annex-1"]
    assert localize_image(bare_shell, "4.jpg") == "5/annex-1"
    assert "next.csv" in list_versions(bare_shell)[-1]["what"]
    assert "no draft" in site("map publish site", check=False)
    site("map import site first.csv --stage")
    site("map discard site --yes")
    assert "draft" not in site("map show site")


def test_tours_are_edited_as_a_whole(bare_shell, site):
    original = site("map show site")
    site("tour delete site walk --yes")
    assert "0 views in 0 places" in site("map show site")
    site(f"deleted undo {bare_shell.run_json('bellhop', 'deleted', 'list')[0]['deletions'][0]['id']}")
    assert site("map show site") == original
    site("tour move site walk 6")
    assert site("map show site") == original.replace("5", "6")
    site("tour rename site walk monday")
    assert site("tour list site").split()[4:] == ["monday", "6", "3", "3"]
    write_manifest(bare_shell, "again", [(1, 6, "hall", "monday"), (4, 6, "office", "monday")])
    assert "2 views of the tour monday are removed" in site("map import site again.csv --replace-tour monday")
    assert list_labels(bare_shell) == ["1.jpg 6/hall", "4.jpg 6/office"]
    site("tour relabel site monday foyer")
    assert "2 views in 1 places" in site("map show site")
    assert "has no tour 'walk'" in site("tour delete site walk --yes", check=False)


def test_mistyped_names_are_reported(bare_shell, site):
    assert "no map 'sight'" in site(f"lift stops sight {LIFT} 5", check=False)
    assert "no map 'sight'" in site(f"lift store sight {LIFT} {ROOT}/docs/panel.jpg", check=False)
    site(f"lift store site {LIFT} {ROOT}/docs/panel.jpg")
    warnings = site(f"lift stops site {LIFT} 5=99 floor6=1")
    assert "has no level 'floor6'" in warnings
    assert "has a button '99'" in warnings
    assert "does not start with a level" in site("place rename site 5/stairs 6/stairs", check=False)
    site("place rename site 5/lab lab --level 6")
    site("place rename site 5/stairs 6/stairs")
    site("place rename site 5/hall ' 5/hall/west '")
    assert list_labels(bare_shell) == ["1.jpg 5/hall/west", "2.jpg 6/stairs", "3.jpg 6/lab"]


def test_lease_blocks_rename_and_deletion_and_is_in_backups(bare_shell, site, store):
    assert request_lease(bare_shell, "a", "LEASE_STATE_INSIDE")
    for command in ("map rename site other", "map delete site --yes"):
        assert "robot 'a' is inside lift 'east'" in site(command, check=False)
    bare_shell("bellhop-server", "--db", store, "backup", "copy.db")
    start_server(bare_shell, "copy.db")
    assert not request_lease(bare_shell, "b", "LEASE_STATE_WAITING")
    assert len(list_versions(bare_shell)) == 1
    site(f"lift release site {LIFT}")
    site("map rename site other")


def test_server_without_weights_does_not_downgrade_descriptors(bare_shell, site, store):
    if not (BUILD / "share/bellhop/mobilenetv3.safetensors").exists():
        pytest.skip("needs MobileNetV3's weights")
    shutil.copytree(
        BUILD / "share/bellhop", bare_shell.directory / "models", ignore=shutil.ignore_patterns("mobilenet*")
    )
    site.server.kill()
    site.server.wait()
    for arguments in (["--listen", "127.0.0.1:0"], ["verify", "--rebuild"]):
        assert "would downgrade" in bare_shell(
            "timeout", 60, "bellhop-server", "--db", store, "--models", "models", *arguments, check=False
        )
    bare_shell("bellhop-server", "--db", store, "--models", "models", "verify", "--rebuild", "--downgrade")
    weightless_server = start_server(bare_shell, store, "--models", "models")
    assert localize_image(bare_shell, "1.jpg") == "5/hall"
    if store != "maps.db":
        start_server(bare_shell, store)
        assert "another server has changed" in site(
            f"--server {weightless_server.address} map import site first.csv", check=False
        )


def get_health(shell):
    return json.loads(shell("grpcurl", "-plaintext", shell.env["BELLHOP_SERVER"], "grpc.health.v1.Health/Check"))[
        "status"
    ]


def execute_sql(shell, store, statement):
    if store.endswith(".db"):
        with sqlite3.connect(shell.directory / store) as connection:
            connection.execute(statement)
        connection.close()
    else:
        shell(ROOT / ".tools/test/bin/psql", store, "-c", statement)


def test_unreadable_features_are_an_error(bare_shell, site, store):
    site.server.kill()
    site.server.wait()
    start_server(bare_shell, store)
    execute_sql(bare_shell, store, "ALTER TABLE features RENAME TO hidden")
    assert "the store failed" in site("localize --map site 1.jpg", check=False)
    assert "the store failed" in site("map check site", check=False)
    wait_until(lambda: get_health(bare_shell) == "NOT_SERVING")
    execute_sql(bare_shell, store, "ALTER TABLE hidden RENAME TO features")
    wait_until(lambda: get_health(bare_shell) == "SERVING")
    assert "localized" in site("localize --map site 1.jpg")


def test_frozen_server_loses_postgresql_lock(bare_shell, postgres):
    url = postgres.create_database()
    frozen_server = start_server(bare_shell, url)
    write_manifest(bare_shell, "first", [(1, 5, "hall", "")])
    bare_shell("bellhop", "map", "import", "site", "first.csv")
    start_server(bare_shell, url)

    # A table lock keeps the first server in its transaction until it has been frozen.
    psql = ROOT / ".tools/test/bin/psql"
    blocker = subprocess.Popen([psql, "-qt", url], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    bare_shell.children.append(blocker)
    print("BEGIN; LOCK TABLE changes; SELECT 1;", file=blocker.stdin, flush=True)
    blocker.stdout.readline()
    with ThreadPoolExecutor(1) as pool:
        rename = ["place", "rename", "site", "5/hall"]
        frozen_edit = pool.submit(
            bare_shell, "bellhop", "--server", frozen_server.address, *rename, "lost", check=False
        )
        wait_until(lambda: "1" in bare_shell(psql, "-t", url, "-c", "SELECT count(*) FROM pg_locks WHERE NOT granted"))
        frozen_server.send_signal(signal.SIGSTOP)
        try:
            blocker.stdin.close()
            assert request_lease(bare_shell, "a", "LEASE_STATE_INSIDE")
            bare_shell("bellhop", *rename, "foyer")
        finally:
            frozen_server.send_signal(signal.SIGCONT)
        assert "the store failed" in frozen_edit.result()
    wait_until(lambda: "foyer" in bare_shell("bellhop", "--server", frozen_server.address, "map", "show", "site"))
    assert not request_lease(bare_shell, "b", "LEASE_STATE_WAITING", frozen_server)


def test_released_store_and_export_open_whole(bare_shell, store):
    (bare_shell.directory / "old.db").write_bytes(gzip.decompress((ROOT / "tests/db/format-2.db.gz").read_bytes()))
    lease = b"\x0a\x04east\x12\x01a\x1a\x01t\x20\x02"  # Robot "a" is inside lift "east", with token "t".
    execute_sql(bare_shell, "old.db", f"INSERT INTO leases VALUES (1, 'east', x'{lease.hex()}')")
    bare_shell("bellhop-server", "--db", store, "restore", "old.db")
    bare_shell("tar", "-xf", ROOT / "tests/db/export-2.tar.gz")
    start_server(bare_shell, store)
    assert "inside" in bare_shell("bellhop", "lift", "leases", "old")
    assert "2 already there" in bare_shell("bellhop", "map", "import", "old", "export")
    assert len(bare_shell.run_json("bellhop", "map", "history", "old")) == 4
    assert "version 2 has 2 views" in bare_shell("bellhop", "map", "rollback", "old", 1, "--yes")
    bare_shell("bellhop", "deleted", "undo", 2)
    assert "east" in bare_shell("bellhop", "lift", "stops", "gone")

    bare_shell("bellhop", "map", "import", "new", "export")
    assert list_labels(bare_shell, "new") == list_labels(bare_shell, "old") == ["a.jpg 1/kitchen", "b.jpg 1/lift"]
    for command in (["map", "show"], ["lift", "list"], ["lift", "stops"]):
        assert bare_shell("bellhop", *command, "new")[3:] == bare_shell("bellhop", *command, "old")[3:]


def test_export_of_format_1_imports_whole(shell):
    """That release wrote the same manifest as the next, without the column frame_id, and no map.json."""
    shell("tar", "-xf", ROOT / "tests/db/export-2.tar.gz")
    (shell.directory / "export/map.json").unlink()
    manifest = shell.directory / "export/map.csv"
    manifest.write_text("".join(line.rpartition(",")[0] + "\n" for line in manifest.read_text().splitlines()))
    shell("bellhop", "map", "import", "new", "export")
    assert list_labels(shell, "new") == ["a.jpg 1/kitchen", "b.jpg 1/lift"]
    assert [view["position"]["x"] for view in shell.run_json("bellhop", "map", "views", "new")] == [1.5, 4]
