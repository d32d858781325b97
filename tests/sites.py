"""A running `fsmr serve`, and a small game for it to show."""

import http.client
import json
import re
import subprocess
import threading
from contextlib import closing
from urllib.parse import urlsplit

from harness import PATIENCE
from workbooks import workbook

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

# Its items are in YAML, CSV and a workbook, and have a field of each kind.
SHOP = {
    "config.yaml": """
        source: data
        assets: {art: art}
        types:
          Rarity: {enum: [common, rare, epic]}
          Traits: {flags: [heavy, magic, cursed]}
          Part: {fields: {item: ref<items>, count: {type: int32, default: 1}}}
          Heal: {fields: {amount: int32}}
          Buff: {fields: {stat: str, amount: int32}}
          Effect: {union: {heal: Heal, buff: Buff}, tag: kind}
          Item:
            fields:
              id: str
              name: str
              price: {type: int32, min: 0, doc: In copper.}
              rarity: {type: Rarity, default: common}
              maker: ref<makers>?
              icon: asset<art>?
              traits: Traits
              recipe: list<Part>
              effect: Effect?
              bonus: map<str, float>
              cost: {type: int32, compute: "sum(each.item.price * each.count for each in recipe)"}
            checks:
              - {assert: price >= cost, message: "{id} sells at a loss", level: warning}
          Maker: {fields: {id: int32, name: str}}
        jobs:
          items: {files: "items/*", map: records, params: {key: id}, type: Item}
          makers: {files: makers.csv, map: records, params: {key: id}, type: Maker}
          by_rarity: {from: items, map: index, params: {field: rarity}, reduce: set}
        """,
    "data/items/a.yaml": """
        # Raw materials.
        - {id: iron, name: Iron, price: 10}   # by the bar
        - id: knife
          name: "Knife"
          price: 50
          recipe:
            - {item: iron, count: 1}
          effect: {kind: heal, amount: 3}
        """,
    "data/items/b.csv": "id;name;price;rarity\r\npotion;Potion;15;common\r\nsalve;Salve;25;rare\r\n",
    "data/items/c.xlsx": workbook("id,name,price,maker / sword,Sword,120,1 / wand,Wand,300,2"),
    "data/makers.csv": "id,name\n1,Anvil Works\n2,Moon Guild\n"
    + "".join(f"{n},Maker {n}\n" for n in range(3, 401)),
    "art/axe.svg": SVG.format('<circle cx="35" cy="35" r="30" fill="teal"/>'),
    "art/blades/knife.svg": SVG.format('<rect width="70" height="70" fill="tomato"/>'),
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
        self.printed = line.split()[1]
        self.address, _, self.secret = self.printed.removesuffix("/").partition("/#secret=")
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

    def ignore_reports(self):
        """Or many builds would fill the pipe."""
        threading.Thread(target=self.process.stdout.read, daemon=True).start()

    def revision(self):
        """Of the draft, as its page has it."""
        return "".join(re.findall(r'data-revision="(\w+)"', self.get("/draft").text))

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def post(self, verb, body, **headers):
        """As the editor's own scripts do, but for the headers that are given. None leaves one out."""
        headers = {"Origin": self.address, "Fsmr_Secret": self.secret} | headers
        given = {name: value for name, value in headers.items() if value is not None}
        return self.get(f"/draft/{verb}", "POST", json.dumps(body), **given)

    def get(self, path, method="GET", body=None, **headers):
        with closing(self.connect()) as connection:
            connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def stop(self):
        self.process.terminate()
        return self.process.wait()
