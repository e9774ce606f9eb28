"""The example documents as PDF and Word files, with their questions in a spreadsheet."""

import csv
import textwrap
from pathlib import Path

from tests.support.office_files import write_docx, write_pdf, write_xlsx

EXAMPLES = Path(__file__).parents[2] / "examples"


def write_office_folder(folder):
    """Makes `docs` and `questions.xlsx`. The sheet names no evidence, as most people's do not."""
    sources = sorted(path for path in (EXAMPLES / "docs").rglob("*") if path.is_file())
    for number, source in enumerate(sources):
        target = Path(folder, source.relative_to(EXAMPLES))
        target.parent.mkdir(parents=True, exist_ok=True)
        paragraphs = [part.strip("# \n") for part in source.read_text().split("\n\n")]
        if number % 2:
            write_docx(target.with_suffix(".docx"), *paragraphs)
        else:
            page = "\n".join(textwrap.fill(paragraph, 95) for paragraph in paragraphs)
            write_pdf(target.with_suffix(".pdf"), [page])
    with (EXAMPLES / "questions.csv").open(newline="") as file:
        rows = [[row["question"], row["answer"]] for row in csv.DictReader(file)]
    write_xlsx(Path(folder, "questions.xlsx"), Questions=[["Question", "Answer"], *rows])
