"""Reading the page as a person would."""

HOSTILE = "</script><img src=x onerror=alert(1)>"
HOUR, DAY, START = 3600, 86_400, 1_735_689_600  # 1 January 2025

_PAINTED = """(canvas, variable) => {
  const options = { willReadFrequently: true };
  const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", options);
  copy.fillStyle = getComputedStyle(document.body).getPropertyValue(variable);
  copy.fillRect(0, 0, 1, 1);
  const wanted = copy.getImageData(0, 0, 1, 1).data;
  copy.drawImage(canvas, 0, 0);
  const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
  const matches = (at) => wanted.every((value, i) => Math.abs(data[at + i] - value) < 12);
  const over = canvas.parentNode.querySelector(".u-over");
  const columns = new Set();
  for (let at = 4; at < data.length; at += 4) if (matches(at)) columns.add((at / 4) % canvas.width);
  return [...columns].map((x) => (x - over.offsetLeft) / over.offsetWidth);
}"""


def painted(page, colour, chart=0):
    """The places across a chart, from 0 to 1, that have this colour of the theme."""
    return page.locator(".uplot canvas").nth(chart).evaluate(_PAINTED, f"--{colour}")


def tiles(page):
    names, figures = (
        page.locator(f"#tiles {part}").all_inner_texts() for part in ("dt", ".figure")
    )
    return dict(zip(names, figures, strict=True))


def table(page, kind):
    """Each row's cells by their headings, under the row's name."""
    headings = page.locator(f"#{kind}-table th").all_text_contents()
    cells = page.locator(f"#{kind}-table td").all_text_contents()
    rows = (cells[at : at + len(headings)] for at in range(0, len(cells), len(headings)))
    return {row[0]: dict(zip(headings, row, strict=True)) for row in rows}


def drag(page, start, end):
    chart = page.locator(".u-over").first
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    page.mouse.move(box["x"] + start * box["width"], box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], box["y"] + 50, steps=3)
    page.mouse.up()
