"""The site only reads, answers only its own pages, and is in no build's way."""

import socket
import sqlite3
import sys
from contextlib import closing

import lmdb
import psutil
import pytest

from harness import eventually, is_running, require
from sites import SVG, Site


def site_process(site):
    children = psutil.Process(site.process.pid).children()
    return next(each for each in children if "fsmr.web.site.server" in " ".join(each.cmdline()))


def test_it_listens_on_the_loopback_address_alone(site):
    if sys.platform == "win32":  # Wine does not say whose a socket is; macOS tells only of one process
        sockets = [each for each in psutil.net_connections() if each.laddr and each.laddr.port == site.port]
    else:
        sockets = site_process(site).net_connections()
    listening = [each.laddr for each in sockets if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", site.port)]


@pytest.mark.parametrize("path", ["/tables/items", "/events", "/assets/art/sword.svg", "/static/main.js"])
def test_other_hosts_and_origins_are_refused(site, path):
    for headers in (
        {"Host": f"other.example:{site.port}"},
        {"Host": f"127.0.0.1.other.example:{site.port}"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "image"},
        {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "iframe"},
    ):
        assert site.get(path, **headers).status == 403


def test_its_own_pages_and_links_from_elsewhere_are_answered(site):
    for headers in (
        {"Host": f"localhost:{site.port}"},
        {"Origin": site.address},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"},
    ):
        assert "Iron bar" in site.get("/tables/items", **headers).text


def test_it_only_reads(site):
    assert {site.get("/tables/items", method).status for method in ("POST", "PUT", "DELETE")} == {405}


def test_no_file_but_an_assets_image_is_served(site):
    require(sys.platform != "win32", "links need a privilege")
    root = site.project.root
    site.project.write({"private.svg": "private", "art-2/a.svg": "private", "art/notes.txt": "private"})
    links = {"out.svg": "private.svg", "up": ".", "notes.svg": "art/notes.txt", "in.svg": "art/sword.svg"}
    for name, target in links.items():
        (root / "art" / name).symlink_to(root / target)
    assert site.get("/assets/art/in.svg").text == site.get("/assets/art/sword.svg").text != ""
    ways = [
        "../private.svg",
        "%2e%2e/private.svg",
        "..%5cprivate.svg",
        "../art-2/a.svg",
        f"{root}/private.svg",
    ]
    ways += ["out.svg", "up/private.svg", "notes.txt", "notes.svg", "sword.svg%00.svg", "a" * 5000 + ".svg"]
    others = ["/assets/../private.svg", "/static/../render.py", "/static/..%2frender.py", "/config.yaml"]
    for path in (*(f"/assets/art/{way}" for way in ways), *others):
        assert site.get(path).status == 404, path


def test_a_script_in_an_image_does_not_run(page, site):
    script = "<script>document.documentElement.setAttribute('class', 'ran')</script>"
    site.project.write({"art/script.svg": SVG.format(script)})
    page.goto((site.project.root / "art/script.svg").as_uri())
    assert page.get_attribute("svg", "class") == "ran"
    page.goto(f"{site.address}/assets/art/script.svg")
    assert page.get_attribute("svg", "class") is None


def test_odd_addresses_get_an_answer_and_no_crash(site):
    paths = ["/tables/.fsmr", "/tables/items/row", "/tables/items/row?key=%22%5Cud800%22", "/builds/1"]
    paths += ["/builds/" + "9" * 5000]
    paths += ["/tables/items/row?key=" + "9" * 20, "/tables/%ff", "/tables/items/row?key=" + "k" * 600]
    assert [site.get(path).status for path in paths] == [404] * len(paths)
    paths = [
        "/tables/items?at=-1",
        "/tables/items?at=" + "9" * 5000,
        "/tables/items?sort=%00",
        "/search?q=1e999",
    ]
    paths += [
        "/tables/items?filter=price>nan",
        "/tables/items?filter=price>a",
        "/tables/items/balance?x=name",
    ]
    paths += ["/tables/items/balance?y=id&colour=icon&log=1", "/tables/odd/balance", "/search?q=" + "9" * 400]
    assert [site.get(path).status for path in paths] == [200] * len(paths)


def test_a_port_in_use_gets_a_clear_message(game):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = game.cli("serve", "--port", port)
    assert done.returncode == 1
    assert done.stderr.startswith(f"fsmr: error: port {port} is in use") and "--port" in done.stderr
    assert not (game.root / "build").exists()


def test_a_stalled_browser_holds_no_transaction_and_a_stalled_site_no_build(game):
    game.write({"data/odd2.json": str([{"id": 1, "text": ["x" * 19_000] * 900}]).replace("'", '"')})
    site = Site(game).ready()
    with closing(site.connect()) as page, closing(site.connect()) as events:
        for connection, path in (page, "/tables/odd/row?key=1"), (events, "/events"):
            connection.request("GET", path)
        answer = page.getresponse()  # of which nothing more is read
        assert answer.length > 16_000_000  # more than the system's buffers hold
        with lmdb.open(str(game.root / "build"), readonly=True, max_spare_txns=0) as store:
            assert all(line.split()[-1] in ("-", "txnid") for line in store.readers().splitlines())

        site_process(site).suspend()
        try:
            for price in range(4):  # each with more old and new rows than a pipe holds
                rows = [{"id": 1, "text": str(price) * 100_000}]
                game.write({"data/odd2.json": str(rows).replace("'", '"')})
                while not site.report()["jobs"]["odd"]["changed"]:
                    pass
        finally:
            site_process(site).resume()
    assert "3333" in site.get("/tables/odd").text


def test_it_exports_after_each_good_build_and_ends_with_its_site(game):
    config = (game.root / "config.yaml").read_text()
    game.write({"config.yaml": config + "exports: {all: {format: sqlite, path: dist/all.sqlite}}"})
    site = Site(game, "--export").ready()
    game.write({"mod/items/iron.yaml": "id: iron\nprice: 77\n"})
    while not site.report()["jobs"]["items"]["changed"]:
        pass
    with closing(sqlite3.connect(game.root / "dist/all.sqlite")) as database:
        assert "77" in str(database.execute("SELECT * FROM items").fetchall())
    child = site_process(site).pid
    site.process.kill()
    eventually(lambda: not is_running(child))


def test_it_ends_if_its_site_does(game):
    site = Site(game).ready()
    site_process(site).kill()
    assert site.process.wait() == 1
    assert "the site's process has ended" in site.process.stderr.read()
