"""The smallest Word and PDF files that hold given text."""

import zipfile

WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def save_word(path, *paragraphs):
    names = {
        style: f'<style type="paragraph" w:styleId="{style}"><name w:val="{style}"/></style>' for style, _ in paragraphs
    }
    body = "".join(f'<p><pPr><pStyle w:val="{style}"/></pPr><r><t>{text}</t></r></p>' for style, text in paragraphs)
    spaces = f'xmlns="{WORD}" xmlns:w="{WORD}"'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f"<document {spaces}><body>{body}</body></document>")
        archive.writestr(
            "word/styles.xml", f"<styles {spaces}>{''.join(names.values())}</styles>".replace(" type", " w:type")
        )


def save_pdf(path, *pages, pitch=18):
    """A line that begins with "#" is in larger type, and one that begins with "*" has a dot drawn before it."""

    def drawn(at, line):
        size, left, top = 14 if line[:1] == "#" else 10, 50 + 6 * (len(line) - len(line.lstrip())), 750 - pitch * at
        dot = f"{left - 10} {top + 2} 4 4 re f " * line.lstrip().startswith("*")
        return f"{dot}BT /F {size} Tf {left} {top} Td ({line.lstrip('#* ')}) Tj ET"

    font = "<</Font <</F <</Subtype/Type1 /BaseFont/Courier /Encoding/WinAnsiEncoding>> >> >>"
    kids = " ".join(f"{3 + 2 * at} 0 R" for at in range(len(pages)))
    objects = ["<</Type/Catalog /Pages 2 0 R>>", f"<</Type/Pages /Kids [{kids}] /Resources {font}>>"]
    for text in pages:
        content = "\n".join(drawn(at, line) for at, line in enumerate(text.split("\n")))
        objects.append(f"<</Type/Page /MediaBox [0 0 600 800] /Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    path.write_bytes(f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode("cp1252"))
