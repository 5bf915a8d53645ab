import shutil

import pytest

from degbench.report.figures.chart import save_charts
from degbench.report.figures.contrast import draw_contrast
from degbench.report.html.page import write_report
from tests.report.builders import UNSAFE_TEXT, build_tables, save_part

OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize(("probe_count", "contrast_count"), [(55_000, 1), (400, 8)])
def test_gene_table_searches_and_sorts_offline(tmp_path, probe_count, contrast_count):
    api = pytest.importorskip("playwright.sync_api")
    tables = build_tables(probe_count)
    genes = tables.genes
    genes.loc[probe_count - 1, "symbol"] = UNSAFE_TEXT
    save_charts(draw_contrast(tables), tmp_path / "figures")
    part = save_part(tables, tmp_path / "results", tmp_path / "figures")
    path = tmp_path / "report.html"
    write_report(path, [part] * contrast_count, [], [])

    errors, requests = [], []
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=OFFLINE_FLAGS
        )
        page = browser.new_page(viewport={"width": 390, "height": 844})
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.locator(f'a[href="#contrast-{contrast_count}"]').first.click()
        table = page.locator(".genes").last
        symbol, probe = (table.locator("td").nth(column) for column in (0, 1))

        table.get_by_role("button", name="Next").click()
        api.expect(probe).to_have_text(genes["probe"][15])
        table.get_by_role("searchbox").fill("gene12")
        api.expect(symbol).to_have_text("GENE12")
        table.get_by_role("searchbox").fill(genes["probe"][probe_count - 1])
        api.expect(symbol).to_have_text(UNSAFE_TEXT)
        table.get_by_role("searchbox").fill("absent")
        api.expect(table.get_by_role("status")).to_contain_text("No match")
        table.get_by_role("searchbox").fill("")
        for extreme in (genes["log2_fold_change"].min(), genes["log2_fold_change"].max()):
            table.get_by_role("button", name="log2 fold change").click()
            api.expect(table.locator("td").nth(2)).to_have_text(f"{extreme:.2f}")

        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.evaluate("document.images.length") > 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        no_script_page = browser.new_page(java_script_enabled=False)
        no_script_page.goto(path.as_uri())
        assert (
            no_script_page.locator(".genes td").nth(1).text_content().strip() == genes["probe"][0]
        )
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
