"""A small game, and an editor for it: pytest-lsp's client behind plain calls. In a text, ‸ is the cursor."""

import asyncio
import re
import textwrap
import threading
import time

import pytest_lsp
from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from fsmr.workspace.language.session import _STALE_SECONDS
from harness import FSMR, PATIENCE, eventually

GAME = {
    "config.yaml": """
        source: data
        types: types.yaml
        assets: {art: art}
        directory_files: ["**/_defaults.yaml"]
        jobs:
          items:
            files: "items/*"
            map: records
            params: {key: id, inherit: true}
            type: Item
            extends: base
          zones: {files: zones.csv, map: records, params: {key: id}, type: Zone}
          strings: {files: strings.csv, map: translations, params: {key: key}, languages: [en, de]}
    """,
    "types.yaml": """
        Rarity: {enum: {common: 0, rare: {value: 1, doc: One in ten.}}}
        Cost:
          fields:
            item: ref<items>
            count: {type: int32, default: 1}
        Heal: {fields: {amount: int32}}
        Burn: {fields: {turns: int32}}
        Effect: {union: {heal: Heal, burn: Burn}, tag: kind}
        Item:
          fields:
            id: str
            name: str?
            price: {type: int32, min: 0, doc: In *gold*.}
            rarity: Rarity
            zone: ref<zones>?
            icon: asset<art>?
            lore: text<strings>?
            effect: Effect?
            recipe: list<Cost>
            cost: {type: int32, compute: "sum(c.item.price * c.count for c in recipe)"}
          checks:
            - price >= cost or rarity == "rare"
        Zone:
          fields:
            id: int32
            name: str
            loot: ref<items>?
            finds: list<Cost>
    """,
    "data/items/_defaults.yaml": "rarity: common\n",
    "data/items/ores.yaml": """
        - id: iron
          name: Iron Ore
          price: 2
        - {id: oak, name: Oak Log, price: 1}
    """,
    "data/items/axe.yaml": "id: axe\nname: Axe\nprice: 9\nzone: 1\nrecipe:\n  - {item: iron, count: 3}\n",
    "data/zones.csv": "id,name,loot,finds\n1,Forest,oak,\n2,Mine,iron,oak:2\n",
    "data/strings.csv": "key,en,de\nsharp,It is sharp.,Sie ist scharf.\n",
    "art/icons/axe.png": b"",
}
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}


class Editor:
    takes_old_answers = False

    def __init__(self, root, *arguments, client="neovim", encoding="utf-16"):
        self.root, self.texts, self._codec, self._version = root, {}, _CODECS[encoding], 0
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.client = self._wait(pytest_lsp.ClientServerConfig([*FSMR, "lsp", *arguments]).start())
        capabilities = pytest_lsp.client_capabilities(client)
        capabilities.general = lsp.GeneralClientCapabilities(position_encodings=[encoding])
        folders = [lsp.WorkspaceFolder(root.as_uri(), "game")]
        self._wait(
            self.client.initialize_session(lsp.InitializeParams(capabilities, workspace_folders=folders))
        )

    def close(self):
        self._wait(self.client.shutdown_session())
        self._wait(self.client.stop())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(PATIENCE)

    def _send(self, method, params):
        async def send():
            done = getattr(self.client, method)(params)
            return done and await done

        return self._wait(send())

    def _ask(self, method, params):
        """Again if it waited so long, on a slow machine, that an earlier build may have answered."""

        def current():
            asked = time.monotonic()
            answer = self._send(method, params)
            return (self.takes_old_answers or time.monotonic() - asked < _STALE_SECONDS) and [answer]

        return eventually(current)[0]

    def _document(self, name):
        return lsp.TextDocumentIdentifier((self.root / name).as_uri())

    def text(self, name):
        return self.texts[name] if name in self.texts else (self.root / name).read_bytes().decode()

    def type(self, name, text):
        """Makes it the file's unsaved text. Returns the cursor."""
        text = textwrap.dedent(text[1:]) if text.startswith("\n ") else text
        lines, text = text.partition("‸")[0].split("\n"), text.replace("‸", "")
        uri, self._version = self._document(name).uri, self._version + 1
        if name not in self.texts:
            item = lsp.TextDocumentItem(uri, "yaml", self._version, text)
            self._send("text_document_did_open", lsp.DidOpenTextDocumentParams(item))
        else:
            document = lsp.VersionedTextDocumentIdentifier(self._version, uri)
            change = lsp.TextDocumentContentChangeWholeDocument(text)
            self._send("text_document_did_change", lsp.DidChangeTextDocumentParams(document, [change]))
        self.texts[name] = text
        codec, size = self._codec
        return self._document(name), lsp.Position(len(lines) - 1, len(lines[-1].encode(codec)) // size)

    def replace(self, name, old, new):
        assert old in self.text(name)
        return self.type(name, self.text(name).replace(old, new, 1))

    def at(self, name, marked):
        return self.replace(name, marked.replace("‸", ""), marked)

    def discard(self):
        for name in self.texts:
            self._send("text_document_did_close", lsp.DidCloseTextDocumentParams(self._document(name)))
        self.texts = {}

    def name(self, uri):
        return (self.root / to_fs_path(uri)).relative_to(self.root).as_posix()

    def offset(self, name, position):
        lines, (codec, size) = re.split("(?<=\n)", self.text(name)), self._codec
        lead = lines[position.line].encode(codec)[: position.character * size].decode(codec)
        return sum(map(len, lines[: position.line])) + len(lead)

    def shown(self, uri, range):
        """As `name:line text`."""
        if (name := self.name(uri)).endswith((".xlsx", ".png")):
            return name
        text = self.text(name)[self.offset(name, range.start) : self.offset(name, range.end)]
        return f"{name}:{range.start.line + 1} {text}"

    def diagnostics(self):
        """After all that was typed has been built."""
        self.symbols("\0")
        return [(uri, each) for uri, some in sorted(self.client.diagnostics.items()) for each in some]

    def underlined(self):
        return [self.shown(uri, each.range) for uri, each in self.diagnostics()]

    def until(self, *words):
        """Waits for one diagnostic with each of these in its message, and no others."""

        def are_there():
            messages = [each.message for some in [*self.client.diagnostics.values()] for each in some]
            return len(messages) == len(words) and all(word in "".join(messages) for word in words)

        eventually(are_there)

    def apply(self, name, edits):
        text = self.text(name)
        places = [
            (self.offset(name, e.range.start), self.offset(name, e.range.end), e.new_text) for e in edits
        ]
        for start, end, new in sorted(places, reverse=True):
            text = text[:start] + new + text[end:]
        self.type(name, text)

    def fixes(self):
        asked = (
            lsp.CodeActionParams(lsp.TextDocumentIdentifier(uri), each.range, lsp.CodeActionContext([each]))
            for uri, each in self.diagnostics()
        )
        return [fix for each in asked for fix in self._send("text_document_code_action_async", each)]

    def complete(self, cursor):
        found = self._send("text_document_completion_async", lsp.CompletionParams(*cursor))
        return {each.label: each for each in found.items} if found else {}

    def hover(self, cursor):
        found = self._ask("text_document_hover_async", lsp.HoverParams(*cursor))
        return found and found.contents.value

    def definition(self, cursor):
        found = self._ask("text_document_definition_async", lsp.DefinitionParams(*cursor))
        return [self.shown(each.uri, each.range) for each in found or ()]

    def references(self, cursor):
        params = lsp.ReferenceParams(lsp.ReferenceContext(False), *cursor)
        found = self._ask("text_document_references_async", params)
        return sorted(self.shown(each.uri, each.range) for each in found or ())

    def symbols(self, query):
        found = self._ask("workspace_symbol_async", lsp.WorkspaceSymbolParams(query))
        return [(e.name, e.container_name, self.shown(e.location.uri, e.location.range)) for e in found or ()]

    def prepare_rename(self, cursor):
        return self._ask("text_document_prepare_rename_async", lsp.PrepareRenameParams(*cursor))

    def rename(self, cursor, new):
        """Makes the edits, as unsaved texts. Returns the names of the files that are to move."""
        found = self._send("text_document_rename_async", lsp.RenameParams(*cursor, new))
        steps = found.document_changes or ()
        changes = found.changes or {e.text_document.uri: e.edits for e in steps if hasattr(e, "edits")}
        for uri, edits in changes.items():
            self.apply(self.name(uri), edits)
        return [
            (self.name(each.old_uri), self.name(each.new_uri)) for each in steps if hasattr(each, "old_uri")
        ]
