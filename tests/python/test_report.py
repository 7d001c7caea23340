"""The HTML report, rendered by Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")

HTML_LABEL = "<b>x</b><script>document.title='run'</script>"

# The report contains no script, so a parent page measures it in an iframe.
PROBE_HTML = """<iframe src="report.html" width="WIDTH" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = query => [...page.querySelectorAll(query)];
  const getBounds = element => element.getBoundingClientRect();
  const isClipped = text => {
    const [inner, outer] = [getBounds(text), getBounds(text.closest("svg"))];
    return inner.left < outer.left - 1 || inner.right > outer.right + 1;
  };
  document.querySelector("pre").textContent = JSON.stringify({
    text: page.body.innerText,
    headings: all("h2").map(heading => heading.textContent),
    charts: all("svg").map(chart => [getBounds(chart).width, chart.children.length]),
    clipped: all("svg text").filter(isClipped).map(text => text.textContent),
    injected: all("b, script, img, link, [src], [href]").length,
    requests: frames[0].performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
};
</script>"""


def measure_layout(directory, width):
    probe = directory / "probe.html"
    probe.write_text(PROBE_HTML.replace("WIDTH", str(width)))
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
        f"--user-data-dir={directory / 'profile'}",
    ]
    dom = subprocess.run(
        [CHROMIUM, *flags, "--dump-dom", probe.as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    ).stdout
    return json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom, re.DOTALL)[1]))


@pytest.mark.parametrize(
    ("command", "width", "chart_count", "heading"),
    [
        ("train data.csv", 1280, 4, "Distances between members"),
        ("evaluate m data.csv", 400, 3, "Decision boundary"),
        ("compare data.csv example:spirals --folds 2", 1280, 1, "Critical-difference diagram"),
    ],
)
def test_report_is_complete_escaped_and_self_contained(
    run_cli, tmp_path, moons, command, width, chart_count, heading
):
    rows = (f"{x},{y},{[HTML_LABEL, 'b'][label]}\n" for (x, y), label in zip(*moons, strict=True))
    (tmp_path / "data.csv").write_text("<b>one</b>,two,class\n" + "".join(rows))
    run_cli("train", "data.csv", "-o", "m")
    run_cli(*command.split(), "--report", "report.html")
    page = measure_layout(tmp_path, width)
    assert heading in page["headings"]
    assert HTML_LABEL in page["text"] or command.startswith("compare")
    assert len(page["charts"]) == chart_count
    assert all(width > 250 and shapes > 8 for width, shapes in page["charts"])
    assert (page["injected"], page["requests"], page["overflow"], page["clipped"]) == (0, 0, 0, [])
