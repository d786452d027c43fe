"""Fills the reports' templates. Every value is escaped, so a layer's name is only ever text."""

from typing import Any

from npu_mlir.reports.formatting import brief, count, duration, percent, printable, size


def render(template: str, **values: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("npu_mlir.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        f.__name__: f for f in (brief, count, duration, percent, printable, size)
    }
    return environment.get_template(template).render(values)
