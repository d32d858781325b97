"""Turns LSP's requests into questions to a session, and offsets into the columns that the client counts."""

import asyncio
import logging
import os
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable
from functools import partial
from typing import Any, BinaryIO, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.wording import show
from fsmr.formats.content import FileText
from fsmr.report import Report
from fsmr.workspace.language import answers
from fsmr.workspace.language.answers import Block, Found, Location
from fsmr.workspace.language.cursor import text_of
from fsmr.workspace.language.project import Project, configs_below, identity_of
from fsmr.workspace.language.session import Session

Answer = TypeVar("Answer")
Problems = list[tuple[Diagnostic, lsp.DiagnosticSeverity]]

_REQUEST_FAILED = -32803
_REASONS_SHOWN = 5
_MARK = "\ufeff"  # some editors leave a file's byte-order mark in its text, and count it as a column
_TRIGGERS = [" ", ".", ",", "<", "[", '"', "/"]


class Server(LanguageServer):
    def __init__(self, config: str | None, version: str) -> None:
        # Whole texts: pygls would apply a change by lines that also end at U+2028 and form feeds.
        super().__init__("fsmr", version, text_document_sync_kind=lsp.TextDocumentSyncKind.Full)
        self._config = config
        self._session: Session | None = None
        self._uris: dict[str, str] = {}  # of open files as the client spells them, by their identity
        self._published: dict[str, list[lsp.Diagnostic]] = {}  # by URI
        self._problems: dict[str, tuple[Problems, int]] = {}  # and margins that those were made from, by file
        self._marked: set[str] = set()  # the URIs of open texts that start with a byte-order mark
        fixes = lsp.CodeActionOptions(code_action_kinds=[lsp.CodeActionKind.QuickFix])
        features: list[tuple[str, Callable[[Any], Any], Any]] = [
            (lsp.INITIALIZED, self._start, None),
            (lsp.TEXT_DOCUMENT_DID_OPEN, self._edited, None),
            (lsp.TEXT_DOCUMENT_DID_CHANGE, self._edited, None),
            (lsp.TEXT_DOCUMENT_DID_SAVE, partial(self._edited, is_on_disk=True), None),
            (lsp.TEXT_DOCUMENT_DID_CLOSE, partial(self._edited, is_on_disk=True), None),
            (lsp.TEXT_DOCUMENT_CODE_ACTION, self._fixes, fixes),
            (
                lsp.TEXT_DOCUMENT_COMPLETION,
                self._complete,
                lsp.CompletionOptions(trigger_characters=_TRIGGERS),
            ),
            (lsp.TEXT_DOCUMENT_HOVER, self._hover, None),
            (lsp.TEXT_DOCUMENT_DEFINITION, self._definition, None),
            (lsp.TEXT_DOCUMENT_REFERENCES, self._references, None),
            (lsp.TEXT_DOCUMENT_PREPARE_RENAME, self._prepare_rename, None),
            (lsp.TEXT_DOCUMENT_RENAME, self._rename, None),
            (lsp.WORKSPACE_SYMBOL, self._symbols, None),
        ]
        for name, method, options in features:
            self.feature(name, options)(partial(method))  # pygls sets attributes, which a method cannot have

    def serve(self, reading: BinaryIO, writing: BinaryIO) -> None:
        logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_no_refusal)
        try:
            self.start_io(reading, writing)
        finally:
            if self._session:
                self._session.close()

    def notice(self, text: str) -> None:
        self._soon(self.window_show_message, lsp.ShowMessageParams(lsp.MessageType.Warning, f"fsmr: {text}"))

    def report_server_error(self, error: Exception, source: Any) -> None:
        if not isinstance(error, JsonRpcException):  # a refusal is the answer to its request
            super().report_server_error(error, source)

    def _soon(self, send: Callable[[Any], None], message: Any) -> None:
        """Only the loop's thread writes to the client."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(send, message)

    def _start(self, _: Any) -> None:
        self._loop = asyncio.get_running_loop()
        uris = [each.uri for each in self.workspace.folders.values()] or [self.workspace.root_uri or ""]
        folders = [path for uri in uris if uri and (path := to_fs_path(uri))] or [os.getcwd()]
        found = [self._config] if self._config else [each for at in folders for each in configs_below(at)]
        if not found:
            self.notice("this workspace has no config.yaml. Name one with `fsmr lsp --config FILE`")
            return
        if found[1:]:
            self.notice(f"serving {found[0]}. For {found[1]}, start another server with --config")
        self._session = Session(os.path.abspath(found[0]), self._publish, self.notice)

    def _edited(self, params: Any, is_on_disk: bool = False) -> None:
        uri = params.text_document.uri
        if self._session and (path := to_fs_path(uri)):
            self._uris[identity_of(path)] = uri
            is_marked = uri in self._versions() and self.workspace.get_text_document(uri).source[:1] == _MARK
            (self._marked.add if is_marked else self._marked.discard)(uri)
            self._session.edit(path, None if is_on_disk else self._source(uri))

    # Positions

    def _source(self, uri: str) -> str:
        return self.workspace.get_text_document(uri).source.removeprefix(_MARK)

    def _margin(self, uri: str, line: int) -> int:
        """The columns that the client counts before the text."""
        return (
            self.workspace.position_codec.client_num_units(_MARK) if not line and uri in self._marked else 0
        )

    def _offset(self, uri: str, text: FileText, position: lsp.Position) -> int:
        try:
            start, end, _ = text.line_around(text.offset(position.line + 1, 1))
        except IndexError:
            return len(text.text)
        count, units = self.workspace.position_codec.client_num_units, self._margin(uri, position.line)
        while start < end and (units := units + count(text.text[start])) <= position.character:
            start += 1
        return start

    def _range(self, file: str, text: FileText | None, *offsets: int) -> lsp.Range:
        count = self.workspace.position_codec.client_num_units
        uri = self._uri(file) if self._marked else ""  # which takes a `realpath`
        ends = ((text.position(each)[0] - 1, count(text.lead(each))) if text else (0, 0) for each in offsets)
        return lsp.Range(*(lsp.Position(line, self._margin(uri, line) + units) for line, units in ends))

    def _uri(self, path: str) -> str:
        return self._uris.get(identity_of(path)) or from_fs_path(path) or path

    def _locations(self, found: Iterable[Location]) -> list[lsp.Location]:
        distinct = {(each.file, each.start, each.end): each for each in found}.values()
        return [lsp.Location(self._uri(each.file), self._range(*each)) for each in distinct]

    # Diagnostics

    def _publish(self, project: Project, report: Report, edited: Collection[str]) -> None:
        """A file hears when its problems change, and after each edit of its own."""
        by_file: dict[str, Problems] = defaultdict(list)
        for some, severity in (
            (report.errors, lsp.DiagnosticSeverity.Error),
            (report.warnings, lsp.DiagnosticSeverity.Warning),
        ):
            for each in some:
                if each.job and not each.file:
                    each = project.config.text.shown(each, project.config.text.span(("jobs", each.job)))
                by_file[each.file or project.config.text.file or ""].append((each, severity))
        now, made_from = {}, {}
        for file, problems in by_file.items():
            uri = self._uri(file)
            made_from[file] = problems, self._margin(uri, 0)
            known = self._published.get(uri) if made_from[file] == self._problems.get(file) else None
            now[uri] = known or self._diagnostics(project, file, problems)
        own = {self._uri(path) for path in edited if project.is_config(path) or project.source(path)}
        for uri in sorted(own | now.keys() | self._published.keys(), key=own.__contains__):
            if uri in own or now.get(uri) != self._published.get(uri):
                message = lsp.PublishDiagnosticsParams(uri, now.get(uri, []))
                self._soon(self.text_document_publish_diagnostics, message)
        self._published, self._problems = now, made_from

    def _diagnostics(self, project: Project, file: str, problems: Problems) -> list[lsp.Diagnostic]:
        marks = answers.marked(project, file, [each for each, _ in problems])
        return [
            lsp.Diagnostic(
                self._range(*location),
                "\n".join(
                    filter(None, [f"{each.cell}: " * bool(each.cell) + each.message, each.trace, each.hint])
                ),
                severity,
                source="fsmr",
                data=fix and {"word": fix.word, "meant": fix.meant},
            )
            for (each, severity), (location, fix) in zip(problems, marks, strict=True)
        ]

    def _fixes(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        """Only where the text still has the word: the last keystroke may not have been built yet."""
        uri, fixes = params.text_document.uri, []
        text = text_of(self._source(uri))
        for each in self._published.get(uri, ()):
            start, end = each.range.start, each.range.end
            is_near = start.line <= params.range.end.line and params.range.start.line <= end.line
            if (
                each.data
                and is_near
                and text.text[self._offset(uri, text, start) : self._offset(uri, text, end)]
                == each.data["word"]
            ):
                edit = lsp.WorkspaceEdit({uri: [lsp.TextEdit(each.range, each.data["meant"])]})
                title = f"Change {show(each.data['word'])} to {show(each.data['meant'])}"
                fixes.append(lsp.CodeAction(title, lsp.CodeActionKind.QuickFix, [each], True, edit=edit))
        # Two on one line may have the same title, so that at the cursor goes first.
        return sorted(
            fixes, key=lambda fix: not any(_touch(each.range, params.range) for each in fix.diagnostics or ())
        )

    # Requests

    async def _answer(self, ask: Callable[[Session], Any]) -> Any:
        try:
            return await asyncio.wrap_future(ask(self._session)) if self._session else None
        except Failure as failure:
            raise _refusal(*failure.diagnostics) from None

    def _at_cursor(
        self, params: Any, ask: Callable[[Project, Found], Answer], is_urgent: bool = False
    ) -> Awaitable[Answer | None]:
        uri = params.text_document.uri
        path, source = to_fs_path(uri), self._source(uri)

        def at_cursor(project: Project) -> Answer | None:
            text = text_of(source)
            found = path and answers.find(project, path, text, self._offset(uri, text, params.position))
            return ask(project, found) if found else None

        return self._answer(lambda session: session.ask(at_cursor, is_urgent))

    async def _complete(self, params: lsp.CompletionParams) -> lsp.CompletionList | None:
        def complete(project: Project, found: Found) -> lsp.CompletionList:
            some, has_more = answers.completions(project, found)
            place = self._range(*found.location)
            kind = lsp.CompletionItemKind.Field if found.spot.offers_keys else lsp.CompletionItemKind.Value
            items = [
                lsp.CompletionItem(
                    choice.label,
                    kind=kind,
                    detail=choice.detail or None,
                    sort_text=f"{rank:04}",
                    filter_text=choice.label if found.spot.offers_keys else f"{choice.label} {choice.detail}",
                    text_edit=lsp.TextEdit(place, written),
                )
                for rank, (choice, written) in enumerate(some)
            ]
            return lsp.CompletionList(has_more, items)

        return await self._at_cursor(params, complete, is_urgent=True)

    async def _hover(self, params: lsp.HoverParams) -> lsp.Hover | None:
        def hover(project: Project, found: Found) -> lsp.Hover | None:
            text = "\n\n".join(map(_markdown, answers.hover(project, found.spot)))
            content = lsp.MarkupContent(lsp.MarkupKind.Markdown, text)
            return lsp.Hover(content, self._range(*found.location)) if text else None

        return await self._at_cursor(params, hover)

    async def _definition(self, params: lsp.DefinitionParams) -> list[lsp.Location] | None:
        def definition(project: Project, found: Found) -> list[lsp.Location]:
            return self._locations(answers.definitions(project, found.spot.target))

        return await self._at_cursor(params, definition)

    async def _references(self, params: lsp.ReferenceParams) -> list[lsp.Location] | None:
        def references(project: Project, found: Found) -> list[lsp.Location]:
            target = found.spot.target or found.spot.record
            own = answers.definitions(project, target) if params.context.include_declaration else []
            return self._locations([*own, *answers.references(project, target)])

        return await self._at_cursor(params, references)

    async def _symbols(self, params: lsp.WorkspaceSymbolParams) -> list[lsp.SymbolInformation] | None:
        def symbols(project: Project) -> list[lsp.SymbolInformation]:
            return [
                lsp.SymbolInformation(
                    location=self._locations([location])[0],
                    name=name,
                    kind=lsp.SymbolKind.Key,
                    container_name=within,
                )
                for name, within, location in answers.symbols(project, params.query)
            ]

        return await self._answer(lambda session: session.ask(symbols))  # type: ignore[no-any-return]

    async def _prepare_rename(self, params: lsp.PrepareRenameParams) -> lsp.PrepareRenamePlaceholder | None:
        def prepare(project: Project, found: Found) -> lsp.PrepareRenamePlaceholder:
            answers.rename_request(project, found.spot, "")
            assert found.spot.target
            return lsp.PrepareRenamePlaceholder(self._range(*found.location), str(found.spot.target.name))

        return await self._at_cursor(params, prepare)

    async def _rename(self, params: lsp.RenameParams) -> lsp.WorkspaceEdit | None:
        request = await self._at_cursor(
            params, lambda project, found: answers.rename_request(project, found.spot, params.new_name)
        )
        if request is None:
            return None
        versions = self._versions()
        proposal = await self._answer(lambda session: session.propose(request))
        able = self.client_capabilities.workspace and self.client_capabilities.workspace.workspace_edit
        moves_files = bool(able and lsp.ResourceOperationKind.Rename in (able.resource_operations or ()))
        edits = partial(answers.rename_edits, proposal=proposal, moves_files=moves_files)
        files = await self._answer(lambda session: session.ask(edits, is_urgent=True))
        if versions != self._versions():
            raise _refusal(Diagnostic("a file was edited in the meantime; try again"))
        for file, text, _, _ in files:
            uri = self._uri(file)
            # The edits would land in other places.
            if uri in versions and self._source(uri).splitlines() != text.text.splitlines():
                raise _refusal(Diagnostic(f"{file} has changed on disk; reload it, and try again"))
        changes = {
            self._uri(file): [
                lsp.TextEdit(self._range(file, text, start, end), new) for start, end, new in splices
            ]
            for file, text, splices, _ in files
            if splices
        }
        if not (able and (able.document_changes or moves_files)):
            return lsp.WorkspaceEdit(changes)
        steps: list[Any] = [
            lsp.TextDocumentEdit(lsp.OptionalVersionedTextDocumentIdentifier(uri, versions.get(uri)), some)
            for uri, some in changes.items()
        ]
        steps += [
            lsp.RenameFile(self._uri(each.file), self._uri(each.moves_to)) for each in files if each.moves_to
        ]
        return lsp.WorkspaceEdit(document_changes=steps)

    def _versions(self) -> dict[str, int | None]:
        """Of the open files, by URI as the client spells it. pygls's own keys are unquoted."""
        return {each.uri: each.version for each in self.workspace.text_documents.values()}


def _touch(one: lsp.Range, other: lsp.Range) -> bool:
    return one.start <= other.end and other.start <= one.end


def _refusal(*diagnostics: Diagnostic) -> JsonRpcException:
    reasons = (
        (f"{each.path}:{each.cell or each.line or 1}: " if each.path else "")
        + each.message
        + f". {each.hint}" * bool(each.hint)
        for each in diagnostics[:_REASONS_SHOWN]
    )
    return JsonRpcException("\n".join(reasons), _REQUEST_FAILED)


def _is_no_refusal(record: logging.LogRecord) -> bool:
    """pygls would log each with a traceback, as if it were a fault."""
    return not (record.exc_info and getattr(record.exc_info[1], "code", None) == _REQUEST_FAILED)


def _markdown(block: Block) -> str:
    """A project's own text stays text: it makes no link, and loads no image."""
    if not block.is_code:
        return re.sub(r"[][\\`*_<>#|!&~]", r"\\\g<0>", block.text)
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", block.text))])
    return f"{fence}yaml\n{block.text}\n{fence}"
