from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FORMATS = ROOT / "tests/fixtures/formats"  # what earlier releases stored
SAMPLE_DOCUMENTS = [*sorted(ROOT.glob("tests/unit/brief/documents/*")), ROOT / "examples/prd.md"]
