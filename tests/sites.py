"""A running `fsmr serve`, and a small game for it to show."""

import http.client
import json
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

from harness import PATIENCE

SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="70" height="70">{}</svg>'
GAME = {
    "config.yaml": """
        source: [data, mod]
        directory_files: ["**/_defaults.yaml"]
        assets: {art: art}
        types:
          Rarity: {enum: [common, rare, epic]}
          Item:
            doc: Anything in a bag.
            fields:
              id: str
              name: str
              price: {type: int32, doc: In copper.}
              weight: float
              rarity: Rarity
              made_of: ref<items>?
              icon: asset<art>?
        jobs:
          items:
            files: "items/*.yaml"
            map: records
            params: {key: id, inherit: true}
            reduce: patch
            type: Item
          levels:
            files: levels.csv
            loader: {use: csv, columns: {level: int}}
            map: records
            params: {key: level}
            refs: {prize: items}
          odd: {files: "odd*.json", map: records, params: {key: id}}
        """,
    "data/items/_defaults.yaml": "rarity: common\n",
    "data/items/iron.yaml": "id: iron\nname: Iron bar\nprice: 5\nweight: 2\n",
    "data/items/gem.yaml": "id: gem\nname: Ruby\nprice: 900\nweight: 0.1\nrarity: epic\n",
    "data/items/sword.yaml": """
        id: sword
        name: Sword
        price: 100
        weight: 3
        made_of: iron
        icon: sword.svg
        """,
    "mod/items/iron.yaml": "id: iron\nprice: 8\n",
    "data/levels.csv": "level,xp,prize\n" + "".join(f"{n},{n * n},sword\n" for n in range(1, 2001)),
    "data/odd.json": '[{"id": 0}]',
    "art/sword.svg": SVG.format('<rect width="70" height="70"/>'),
}


def top_row(page):
    """The key of the row that is seen under the grid's header."""
    return page.evaluate(
        """() => {
          const header = document.querySelector("#columns").getBoundingClientRect();
          // Until its first frame, a new row's cells are not laid out, and the point hits the row itself.
          const hit = document.elementFromPoint(header.left + 22, header.bottom + 15);
          return hit.closest("[role=row]").firstElementChild.textContent;
        }"""
    )


class Site:
    def __init__(self, project, *arguments, port=0):
        self.project = project
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = project.start("serve", "-j1", "--json", f"--port={port}", *arguments, **options)
        line = self.process.stderr.readline()
        assert line.startswith("serving http://127.0.0.1:"), line + self.process.stderr.read()
        self.address = line.split()[1].rstrip("/")
        self.port = urlsplit(self.address).port

    def report(self):
        """Waits for the next build."""
        return json.loads(self.process.stdout.readline())

    def ready(self):
        """Waits until the site has heard of the first build."""
        self.report()
        with closing(self.connect()) as connection:
            connection.request("GET", "/events")
            events = (line for line in connection.getresponse() if line.startswith(b"data:"))
            next(_ for _ in events if "first build is running" not in self.get("/builds").text)
        return self

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def get(self, path, method="GET", **headers):
        with closing(self.connect()) as connection:
            connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def stop(self):
        self.process.terminate()
        return self.process.wait()
