"""The site's routes, and their guards against other sites in the same browser and against strangers."""

import asyncio
import hmac
import json
import os
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from http import HTTPStatus
from typing import TYPE_CHECKING

from jinja2 import Environment
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.keys import decode_key
from fsmr.core.paths import relative_if_inside
from fsmr.core.wording import around_difference, dotted
from fsmr.store.environment import StoreError
from fsmr.web.render import as_bytes, environment, static_files
from fsmr.web.site import addresses, assets, pages
from fsmr.web.site.build_changes import changed_tables
from fsmr.web.site.cache import QueryCache, Unwanted
from fsmr.web.site.charts import short_number
from fsmr.web.site.fragments import key_text
from fsmr.web.site.history import BuildFeed
from fsmr.web.site.launch import HOST
from fsmr.web.site.pages import Asked, NothingToShow, Page
from fsmr.workspace.columns import BadQuery, name_of, number_text
from fsmr.workspace.filter import quoted

if TYPE_CHECKING:
    from fsmr.web.site.editor import Editor

# Not from the system's table of types, which on Windows may call a script plain text.
_STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def make_app(
    feed: BuildFeed, cache: QueryCache, config_file: str, port: int, editor: "Editor | None"
) -> ASGIApp:
    templates, static = _templates(config_file), static_files()

    def render(show: Callable[[Asked], Page], request: Request, is_unwanted: Callable[[], bool]) -> Response:
        builds, visit, damage = feed.builds, None, ""
        with ExitStack() as reading:
            try:
                visit = reading.enter_context(editor.visit_if_ahead()) if editor else None
                if visit := visit or reading.enter_context(cache.visit(builds)):
                    visit.is_unwanted = is_unwanted
            except StoreError as error:
                damage = str(error)
            asked = Asked(request, builds, visit, editor)
            try:
                found = _page(show, asked)
            except Unwanted:
                return Response(status_code=HTTPStatus.NO_CONTENT)
            around = {"builds": builds, "visit": visit, "path": request.url.path, "damage": damage}
            text = templates.get_template(found.template).render(
                around | found.shown, report=asked.report, edits=editor
            )
        return HTMLResponse(as_bytes(text), found.status)

    def page(show: Callable[[Asked], Page]) -> Callable[[Request], Awaitable[Response]]:
        async def answer(request: Request) -> Response:
            leaving = asyncio.create_task(_until_gone(request))
            try:
                return await run_in_threadpool(render, show, request, leaving.done)
            finally:
                leaving.cancel()

        return answer

    def asset(request: Request) -> Response:
        with cache.visit(feed.builds) as visit:
            roots = visit.config.assets if visit else {}
        file = assets.image_file(roots, **request.path_params)
        return assets.image_response(file) if file else _not_found()

    async def static_file(request: Request) -> Response:
        if (name := request.path_params["name"]) not in static:
            return _not_found()
        return Response(static[name], media_type=_STATIC_TYPES[os.path.splitext(name)[1]])

    async def events(request: Request) -> Response:
        return StreamingResponse(feed.events(), media_type="text/event-stream")

    routes = [
        Route("/", page(pages.overview)),
        Route("/tables/{table}", page(pages.table)),
        Route("/tables/{table}/rows", page(pages.rows)),
        Route("/tables/{table}/row", page(pages.row)),
        Route("/tables/{table}/balance", page(pages.balance)),
        Route("/tables/{table}/languages", page(pages.languages)),
        Route("/search", page(pages.search)),
        Route("/problems", page(pages.problems)),
        Route("/builds", page(pages.builds)),
        Route("/builds/{version}", page(pages.build)),
        Route("/draft", page(pages.draft)),
        *([Route("/draft/{verb}", _editing(editor, feed), methods=["POST"])] if editor else []),
        Route("/events", events),
        Route("/assets/{root}/{path:path}", asset),
        Route("/static/{name}", static_file),
        Route("/{path:path}", page(pages.unknown)),
    ]
    return Guard(Starlette(routes=routes), port)


def _editing(editor: "Editor", feed: BuildFeed) -> Callable[[Request], Awaitable[Response]]:
    from fsmr.web.site import editing

    def refusal(status: int, *problems: Diagnostic) -> Response:
        return _json({"problems": list(map(editing.as_shown, problems))}, status)

    async def answer(request: Request) -> Response:
        # The guard has refused every other origin. A browser names its own with each POST.
        secret = request.headers.get("fsmr-secret", "").encode()
        if "origin" not in request.headers or not hmac.compare_digest(secret, editor.secret.encode()):
            hint = "Open the address that `fsmr serve --edit` printed. Each start has a new one."
            return refusal(HTTPStatus.FORBIDDEN, Diagnostic("this browser may only read", hint=hint))
        verb, given = request.path_params["verb"], editing.Given(await request.body())
        try:
            if verb in editing.QUESTIONS:
                return _json(await run_in_threadpool(editing.ask, editor, verb, given))
            if verb not in editing.ACTIONS:
                return _not_found()
            try:
                done = await run_in_threadpool(editing.do, editor, verb, given)
            finally:  # even a refusal may have found that the files have changed
                version = feed.drafted()
            return _json(done | {"version": version})
        except Failure as failure:
            return refusal(HTTPStatus.CONFLICT, *failure.diagnostics)
        except StoreError as error:
            return refusal(HTTPStatus.CONFLICT, Diagnostic(str(error)))

    return answer


def _json(answer: object, status: int = HTTPStatus.OK) -> Response:
    return Response(json.dumps(answer), status, media_type="application/json")


async def _until_gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _page(show: Callable[[Asked], Page], asked: Asked) -> Page:
    try:
        return show(asked)
    except NothingToShow as nothing:
        return Page(
            "nothing.html", {"words": nothing.args}, HTTPStatus.NOT_FOUND if nothing.args else HTTPStatus.OK
        )
    except BadQuery as error:
        return Page("nothing.html", {"words": ("That cannot be shown", str(error))}, HTTPStatus.BAD_REQUEST)
    except StoreError as error:
        words = "The tables cannot be read", str(error)
        return Page("nothing.html", {"words": words}, HTTPStatus.SERVICE_UNAVAILABLE)


def _not_found() -> Response:
    return PlainTextResponse("There is no such file.\n", HTTPStatus.NOT_FOUND)


def _templates(config_file: str) -> Environment:
    templates = environment()
    folder, name = os.path.split(config_file)
    templates.globals.update(
        project=os.path.basename(folder),
        config_name=name,
        address=addresses.address,
        table_address=addresses.table_address,
        row_address=addresses.row_address,
        editor_address=addresses.editor_address,
        changed_tables=changed_tables,
        in_project=lambda path: relative_if_inside(path, folder),
    )
    helpers = (around_difference, decode_key, dotted, key_text, name_of, number_text, quoted, short_number)
    templates.filters["steps_text"] = addresses.steps_text
    templates.filters.update({helper.__name__: helper for helper in helpers})
    for each in templates.list_templates():  # compiled now, while the first build runs
        templates.get_template(each)
    return templates


class Guard:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._address = app, f"http://{HOST}:{port}/"
        self._hosts = {name + (f":{port}" if port != 80 else "") for name in (HOST, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if not self._is_ours(Headers(scope=scope)):
            app = PlainTextResponse(f"This site answers only its own pages, at {self._address}\n", 403)
        await app(scope, receive, send_with_headers)

    def _is_ours(self, headers: Headers) -> bool:
        host = headers.get("host", "").lower()
        if host not in self._hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return False
        # A link in a chat or a wiki may open a page. Nothing else may be fetched from another site.
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        return not is_foreign or headers.get("sec-fetch-dest") == "document"
