import re

import pytest
import yaml

from tests.deploy.chart import ROOT, run

FOLDER = ROOT / "deploy" / "prometheus"


@pytest.mark.programs
def test_promtool_accepts_the_configuration_and_passes_the_rules():
    assert "rules found" in run("promtool", "check", "config", FOLDER / "prometheus.yml").stdout
    assert "SUCCESS" in run("promtool", "test", "rules", FOLDER / "alerts.test.yml").stdout


def test_every_alert_has_a_unit_test_and_a_runbook_entry():
    groups = yaml.safe_load((FOLDER / "alerts.yml").read_text())["groups"]
    alerts = {rule["alert"]: rule for group in groups for rule in group["rules"]}
    tests = yaml.safe_load((FOLDER / "alerts.test.yml").read_text())["tests"]
    checks = [check for test in tests for check in test["alert_rule_test"]]
    assert {check["alertname"] for check in checks if "exp_alerts" in check} == alerts.keys()
    runbook = (ROOT / "docs" / "runbook.md").read_text()
    assert re.findall(r"^## (\w+)$", runbook, re.MULTILINE) == list(alerts)
    for name, rule in alerts.items():
        assert rule["annotations"]["runbook_url"] == f"docs/runbook.md#{name.lower()}"
