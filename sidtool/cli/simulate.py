"""`sidtool simulate`."""

from typing import Any

import click

from sidtool.cli import options
from sidtool.corpus.surroundings import NOISE_SNR
from sidtool.corpus.telephone import CODECS, RATE, Line
from sidtool.steps.simulate import simulate


def _parse_snr(_: click.Context, __: click.Parameter, text: str) -> tuple[float, float]:
    low, is_range, high = text.partition(":")
    try:
        return float(low), float(high if is_range else low)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not decibels, a range like 20:30, or inf") from None


@click.command(epilog="Example: sidtool simulate data/all data/gsm --codec gsm --snr 15")
@click.argument("data")
@click.argument("out")
@click.option(
    "--codec",
    type=click.Choice(list(CODECS)),
    default="ulaw",
    help="G.711 µ-law or A-law, GSM 06.10, or none.",
)
@click.option("--line/--no-line", default=True, help="With --no-line, leave out the line.")
@click.option("--low-hz", "low", default=Line.low, help="Lower band edge in Hz.")
@click.option("--high-hz", "high", default=Line.high, help="Upper band edge in Hz.")
@click.option("--ripple", default=Line.ripple, help="RMS size of a line's random response, in dB.")
@click.option(
    "--snr",
    default="{:g}:{:g}".format(*Line.snr),
    metavar="DB",
    callback=_parse_snr,
    help="The line's signal-to-noise ratio: a number, a range to draw from, or inf for no noise.",
)
@click.option(
    "--room", metavar="PATH|random", help="An impulse response, a folder of them, or made-up rooms."
)
@click.option(
    "--noise", metavar="PATH|random", help="A background noise, a folder of them, or made-up ones."
)
@click.option(
    "--noise-snr",
    default="{:g}:{:g}".format(*NOISE_SNR),
    metavar="DB",
    callback=_parse_snr,
    help="How far the speech is above --noise: a number, or a range to draw from.",
)
@click.option("--rate", default=RATE, help="In Hz. A higher one needs --no-line --codec none.")
@options.audio
@options.seed
@options.jobs
def command(data: str, out: str, line: bool, **rest: Any) -> None:
    """Pass a corpus through rooms, noise, telephone lines and a codec.

    Each utterance gets its own line, and before it a room and noise if they are asked for. OUT is
    a data directory that holds the audio, with the ids and labels of DATA.
    """
    kind = Line(**{name: rest.pop(name) for name in ("low", "high", "ripple", "snr")})
    if not line and kind != Line():
        raise click.UsageError("the band, --ripple and --snr do not apply with --no-line")
    if rest["noise"] is None and rest["noise_snr"] != NOISE_SNR:
        raise click.UsageError("--noise-snr needs --noise; the line's own noise is set by --snr")
    simulate(data, out, line=kind if line else None, **rest)
