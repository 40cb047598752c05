"""The README's bar chart."""

from html import escape

ROW, LEFT, BAR_SPACE, TOP = 30, 110, 430, 44


def bar_chart(title: str, ratios: dict[str, float]) -> str:
    """An SVG with a bar for each ratio, and a line where it is 1."""
    unit, bottom = BAR_SPACE / max(1, *ratios.values()), TOP + ROW * len(ratios)
    width, height = LEFT + BAR_SPACE + 60, bottom + 30
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"',
        ' font-family="sans-serif" font-size="14">',
        f'<rect width="{width}" height="{height}" rx="6" fill="white"/>',
        f'<text x="14" y="26" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, ratio) in enumerate(ratios.items()):
        y = TOP + row * ROW
        parts += [
            f'<text x="{LEFT - 10}" y="{y + 16}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{ratio * unit:.0f}" height="22" fill="#e8952b"/>',
            f'<text x="{LEFT + max(ratio, 1) * unit + 6:.0f}" y="{y + 16}">{ratio:.1f}x</text>',
        ]
    line = round(LEFT + unit)
    parts += [
        f'<path d="M{line} {TOP - 4}V{bottom}" stroke="#333" stroke-dasharray="4 3"/>',
        f'<text x="{line}" y="{bottom + 16}" text-anchor="middle">PyTorch</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)
