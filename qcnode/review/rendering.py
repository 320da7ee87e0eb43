"""Pages from templates, in which every value is escaped."""

from datetime import datetime

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse

from qcnode.domain.results import Fault
from qcnode.domain.vocabulary import Anatomy, Contrast, Privilege

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("qcnode.review"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)
_PAGES.globals |= {"Fault": Fault, "Anatomy": Anatomy, "Contrast": Contrast, "Privilege": Privilege}
_PAGES.filters |= {
    "when": lambda at: f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}",
    "person": lambda name: " ".join(name.partition("=")[0].replace("^", ", ", 1).split("^")).strip(
        " ,"
    ),
    "percent": lambda share: "<1%" if share < 0.005 else f"{min(share, 0.99):.0%}",
    "sentence": lambda text: f"{text[:1].upper()}{text[1:]}.",
}


def render(
    request: Request, template: str, status_code: int = 200, **values: object
) -> HTMLResponse:
    visitor = getattr(request.state, "visitor", None)
    page = _PAGES.get_template(template).render(visitor=visitor, path=request.url.path, **values)
    return HTMLResponse(page, status_code)
