"""Word and PDF files as text. The services are sent only that."""

import hashlib
import re
from io import BytesIO

from apm_errors import ApmError, Code, Notice, listing

MOST_FILE_BYTES = 64 << 20  # pictures are most of such a file
MOST_PAGES = 300
_MOST_UNPACKED_BYTES = 32 << 20  # of a Word file's XML
_PDF_START = rb"(?:\xef\xbb\xbf)?\s*(?=%PDF-)"  # web servers put such bytes before it, and viewers don't mind


def is_word_or_pdf(content: bytes) -> bool:
    return content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")) or bool(re.match(_PDF_START, content))


def file_digest(content: bytes) -> str:
    """Tell versions of such a file apart without reading it, which takes seconds."""
    return hashlib.sha256(content).hexdigest()[:16]


def as_text(content: bytes, name: str) -> tuple[str, list[Notice]]:
    """Give the file as Markdown, and say what of it is not text."""
    try:
        pdf = re.match(_PDF_START, content)
        text, unread = _pdf_text(content[pdf.end() :], name) if pdf else _word_text(content, name)
    except ApmError:
        raise
    except ImportError as error:
        problem = f"{name} can't be read, since a library for its format is not installed ({error.name or error})."
        raise ApmError(Code.NOT_CONFIGURED, f"{problem} Install AgentPM again, or save it as Markdown.") from None
    except Exception:  # the libraries raise all kinds for a damaged file
        problem = f"{name} can't be read. It may be damaged, have a password, or be of another kind."
        raise ApmError(Code.INVALID_ARGUMENT, f"{problem} Save it as .docx, PDF or Markdown.") from None
    if not text.strip():
        raise ApmError(Code.INVALID_ARGUMENT, f"{name} holds no text. If it is a scan, run it through OCR first.")
    return text, [Notice("PICTURES_NOT_READ", f"Only the text of {name} was read. {unread}")] if unread else []


def _word_text(content: bytes, name: str) -> tuple[str, str]:
    # Slow to import, and most documents are Markdown.
    from zipfile import ZipFile

    import mammoth
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    with ZipFile(BytesIO(content)) as archive:
        unpacked = sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename)
    if unpacked > _MOST_UNPACKED_BYTES:
        raise ApmError(Code.LIMIT_EXCEEDED, f"{name} unpacks to over {_MOST_UNPACKED_BYTES >> 20} MB. Split it.")
    lists = [
        f"p[style-name='List {style}{f' {depth + 1}' * bool(depth)}'] => {'ul|ol > li > ' * depth}{tag} > li:fresh"
        for style, tag in (("Bullet", "ul"), ("Number", "ol"))
        for depth in range(3)
    ]
    html = mammoth.convert_to_html(
        BytesIO(content),
        style_map="\n".join(["p[style-name='Title'] => h1.title:fresh", *lists]),
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda _: {}),
    ).value
    page = BeautifulSoup(html, "html.parser")
    if page.find("h1", class_="title"):  # Word's headings start at 1 below the title
        for heading in page.select("h1:not(.title), h2, h3, h4, h5"):
            heading.name = f"h{int(heading.name[1]) + 1}"
    for box in page.find_all("input"):
        box.replace_with("[x]" if box.has_attr("checked") else "[ ]")
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", strip=["img"], table_infer_header=True, escape_underscores=False
    )
    text = re.sub(r"(?m)^\\\*\s", "* ", converter.convert_soup(page))  # a bullet that was typed
    return text, "Its pictures were left out." if page.find("img") else ""


def _pdf_text(content: bytes, name: str) -> tuple[str, str]:
    from apm_gateway.toolkit.pdf_text import pdf_pages

    texts = pdf_pages(content, MOST_PAGES + 1)
    if len(texts) > MOST_PAGES:
        raise ApmError(Code.LIMIT_EXCEEDED, f"{name} has over {MOST_PAGES:,} pages. Split it.")
    empty = listing(str(number) for number, text in enumerate(texts, 1) if not text.strip())
    return "\n".join(filter(None, texts)), f"These pages have none: {empty}." if empty else ""
