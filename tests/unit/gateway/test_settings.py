"""The table of settings, and the check that keeps it in step with the code."""

import pytest

from apm_gateway.setup import variables
from apm_gateway.setup.variables import Setting
from scripts.generate_settings_reference import disagreements, names_in, read_by_the_code


def test_the_table_has_each_setting_that_the_code_reads_and_no_other():
    read = read_by_the_code()
    assert list(disagreements(variables.ALL, read)) == []
    assert (read["APM_MODEL_TIMEOUT_SECONDS"], read["APM_PUBLISH"]) == (900, "127.0.0.1:8080")


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ('os.environ.get("EDITOR", "")', "EDITOR"),
        ('os.environ["EDITOR"]', "EDITOR"),
        ('typer.Option(envvar="EDITOR")', "EDITOR"),
        ('VARIABLE = "APM_COLOUR"', "APM_COLOUR"),
        ('git("config", "agentpm.colour")', "agentpm.colour"),
    ],
)
def test_a_new_setting_is_noticed(source, name):
    assert list(disagreements([], dict.fromkeys(names_in(source)))) == [f"The code reads {name}, which has no row."]


def test_a_row_that_is_out_of_date_is_noticed():
    rows = [Setting("APM_TRIES", "", "30"), Setting("APM_OLD", "")]
    assert list(disagreements(rows, {"APM_TRIES": 3})) == [
        "The default of APM_TRIES is 3, which its row does not say.",
        "Nothing reads APM_OLD.",
    ]


def test_a_keys_headers_go_to_the_server_with_it_and_stay_out_of_messages(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Key: dummy-secret")
    assert "ANTHROPIC_CUSTOM_HEADERS" in variables.FORWARDED
    assert variables.without_secrets("Sent X-Key: dummy-secret") == "Sent <ANTHROPIC_CUSTOM_HEADERS>"
