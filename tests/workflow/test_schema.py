import json

import jsonschema
import pytest
import yaml

from degbench.pipeline.config import load_settings
from degbench.settings.workflow import WorkflowSettings
from tests.support import ROOT

SCHEMA = ROOT / "config/config.schema.json"


def test_the_published_schema_is_current():
    hint = "renew it: python -m degbench.pipeline.config > config/config.schema.json"
    assert json.loads(SCHEMA.read_text()) == WorkflowSettings.model_json_schema(), hint


@pytest.mark.parametrize("path", sorted((ROOT / "config").glob("*.yaml")), ids=lambda p: p.name)
def test_shipped_configurations_are_valid(path):
    jsonschema.validate(yaml.safe_load(path.read_text()), json.loads(SCHEMA.read_text()))
    assert load_settings([path], {}).contrasts


def test_every_key_is_documented():
    schema, manual = json.loads(SCHEMA.read_text()), (ROOT / "config/README.md").read_text()
    keys = {
        key for block in (schema, *schema["$defs"].values()) for key in block.get("properties", ())
    }
    assert {key for key in keys if f"`{key}`" not in manual} == set()
