"""The text that a reader sees in a field that may hold HTML.

An HTML parser would take the words in "size <a medium, but > a small" for a tag. Most reviews are
plain text, so only what is unmistakably markup is removed here.
"""

import html
import re
from html.entities import html5

from aspectstream.reviews.rewriting import Rewrite, rewrite

_BLOCK_TAGS = """
    address article aside blockquote body br caption center dd details div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html li main nav ol option p
    pre section summary table tbody td tfoot th thead title tr ul
"""
_INLINE_TAGS = """
    a abbr audio b bdi bdo big button cite code col colgroup del dfn em font i iframe img input
    ins kbd label link mark meta nobr noscript o:p picture q s samp script small source span
    strike strong style sub sup svg time tt u var video wbr
"""
_BLOCKS = frozenset(_BLOCK_TAGS.split())
_KNOWN = _BLOCKS.union(_INLINE_TAGS.split())

# No branch reads past the next opening of its own kind, which keeps the time linear.
_MARKUP = re.compile(
    r"""
      <!-- (?: (?!<!--) . )*? -->
    | <!doctype [^<>]*+ >
    | <(?P<hidden> script|style ) (?: \s [^<>]*+ )? >
        (?: (?!<(?P=hidden)) . )*?
      </(?P=hidden) \s*+ >
    | <(?P<closing> / )? (?P<tag> [a-z][a-z0-9:-]*+ )
        (?P<attributes> (?:
            \s*+ [\w:.-]++ \s*+ = \s*+ (?: "[^"<]*+" | '[^'<]*+' | [^\s"'<>]++ )
          | \s++ (?: data-[\w-]++ | allowfullscreen | async | autoplay | checked | controls
                   | defer | disabled | hidden | itemscope | loop | muted | nowrap | selected )
        )*+ )
      \s*+ /?>
    | &(?P<entity> \#[0-9]{1,7}; | \#x[0-9a-f]{1,6}; | [a-z][a-z0-9]{1,31};
                 | (?: amp | gt | lt | nbsp | quot ) \b )
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL | re.ASCII,
)


def strip_markup(field: str) -> Rewrite:
    """Decode entities, turn block tags into line breaks, and drop all other markup."""
    if "<" not in field and "&" not in field:
        return Rewrite(field)
    return rewrite(field, _MARKUP, _render)


def _render(markup: re.Match[str]) -> str:
    if markup["entity"]:
        return _render_entity(markup)
    if markup["tag"]:
        return _render_tag(markup)
    return ""


def _render_entity(markup: re.Match[str]) -> str:
    # Left to itself, unescape reads "&notes;" as "&not" and "es;".
    name = markup["entity"]
    return html.unescape(markup[0]) if name.startswith("#") or name in html5 else markup[0]


def _render_tag(markup: re.Match[str]) -> str:
    name = markup["tag"].lower()
    if name in _BLOCKS:
        return "\n"
    if name in _KNOWN or markup["attributes"] or markup["closing"]:
        return ""
    return markup[0]  # An aside, such as <sigh>.
