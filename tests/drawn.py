"""PDFs whose every word and rule is put in its place, as a typesetter does."""

# Courier is this wide at a size of 10, so a place is a count of characters.
_WIDTH = 6


def drawn_pdf(*pages, title="", notes=(), pitch=14, gap=2):
    """Each page is a picture in fixed width. A line of dashes is a rule; "!" first means bold.

    `notes` are the entries of annotations on the first page. Widgets make up a form. `pitch` is the
    distance between lines, and two spaces are as wide as `gap` characters.
    """
    fonts = "/F1 <</Subtype/Type1/BaseFont/Courier>> /F2 <</Subtype/Type1/BaseFont/Courier-Bold>>"
    first = 4 + len(notes)
    listed = " ".join(f"{4 + n} 0 R" for n in range(len(notes)))
    form = f"/AcroForm <</Fields [{listed}]>>" if notes else ""
    kids = " ".join(f"{first + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        f"<</Type/Catalog /Pages 2 0 R {form}>>",
        f"<</Type/Pages /Kids [{kids}] /Count {len(pages)}>>",
        f"<</Title ({_escaped(title)})>>",
        *(f"<</Type/Annot {note}>>" for note in notes),
    ]
    for number, page in enumerate(pages):
        stream = "\n".join(_operators(page, pitch, gap))
        objects += [
            f"<</Type/Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R "
            f"/Resources <</Font <<{fonts}>>>> /Annots [{'' if number else listed}]>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    body, table = "%PDF-1.4\n", ""
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer <</Size {size} /Root 1 0 R /Info 3 0 R>>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}".encode("latin-1")


def _operators(page, pitch, gap):
    height = 764
    for line in page.strip("\n").split("\n"):
        is_rule = set(line.strip()) in ({"-"}, {"-", " "})
        height -= 0 if is_rule else pitch
        font, line, at = "F2" if line[:1] == "!" else "F1", line.removeprefix("!"), 0
        for piece in line.split("  "):
            left, text = 50 + _WIDTH * (at + piece.startswith(" ")), piece.strip()
            if text and is_rule:
                yield f"{left} {height - 3} {_WIDTH * len(text)} 0.5 re f"
            elif text:
                yield f"BT /{font} 10 Tf {left} {height} Td ({_escaped(text)}) Tj ET"
            at += len(piece) + gap


def _escaped(text):
    return text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
