"""The colours of every table and plot."""

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
GREY = "#666666"
COLORS = (BLUE, ORANGE, GREEN, PINK, SKY, RED, "#000000", "#f0e442", "#999999", "#332288")

# Light enough to carry black digits. No twelve colours suit every eye, so each group also has a letter.
GROUP_COLORS = (
    *("#8ecbf0", "#ffc45c", "#6fd3b0", "#f0b0d4", "#f7f08a", "#b3a6f0"),
    *("#ff9a78", "#d2f4f7", "#b5cc52", "#b8b8b8", "#ffe6d5", "#c9a074"),
)


def group_style(number: int) -> tuple[str, str]:
    """The colour and the letter of a group: a to z, then a2 to z2, and so on."""
    lap, letter = divmod(number, 26)
    return GROUP_COLORS[number % len(GROUP_COLORS)], chr(ord("a") + letter) + (str(lap + 1) if lap else "")


def shade(strength: float) -> str:
    """Blue at -1, nearly white at 0, orange at 1."""
    full = (255, 178, 64) if strength > 0 else (100, 178, 235)
    return "#" + "".join(f"{round(244 + (channel - 244) * abs(strength)):02x}" for channel in full)
