"""The README's bar chart."""

from html import escape

ROW, LEFT, BAR_SPACE, TOP = 30, 110, 430, 44
# A bar beyond this is drawn broken, or it would flatten the others. PyTorch's bfloat16 is that slow on some CPUs.
LONGEST = 5


def bar_chart(title: str, ratios: dict[str, float]) -> str:
    """An SVG with a bar for each ratio, and a line where it is 1."""
    unit, bottom = BAR_SPACE / min(max(1, *ratios.values()), LONGEST), TOP + ROW * len(ratios)
    width, height = LEFT + BAR_SPACE + 60, bottom + 30
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"',
        ' font-family="sans-serif" font-size="14">',
        f'<rect width="{width}" height="{height}" rx="6" fill="white"/>',
        f'<text x="14" y="26" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        y, shown = TOP + row * ROW, min(ratio, LONGEST)
        parts += [
            f'<text x="{LEFT - 10}" y="{y + 16}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{shown * unit:.0f}" height="22" fill="#e8952b"/>',
            f'<text x="{LEFT + max(shown, 1) * unit + 6:.0f}" y="{y + 16}">{ratio:.1f}x</text>',
        ]
        if ratio > shown:
            parts.append(f'<path d="M{LEFT + BAR_SPACE - 20} {y - 2}l-10 26" stroke="white" stroke-width="6"/>')
    line = round(LEFT + unit)
    parts += [
        f'<path d="M{line} {TOP - 4}V{bottom}" stroke="#333" stroke-dasharray="4 3"/>',
        f'<text x="{line}" y="{bottom + 16}" text-anchor="middle">PyTorch</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)
