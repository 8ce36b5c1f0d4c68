"""Avantes: the text that AvaSoft 7 and 8 export, with the sample, dark and reference counts beside the result."""

from pathlib import Path

from turgor.io.instruments.scans import Scans, read_text_export
from turgor.io.quantities import channel_in, first_quantity_in, quantity_in, ratio


def recognises(head: bytes, suffix: str) -> bool:
    return b"Data measured with spectrometer" in head


def read(path: Path) -> Scans:
    export = read_text_export(path, r"wave\b")
    channels = {channel_in(name): values[None] for name, values in export.columns}
    results = {quantity_in(name): values[None] for name, values in export.columns if not channel_in(name)}
    quantity = first_quantity_in(results) or "counts"
    values = results.get(quantity)
    full_scale = 1 if quantity == "absorbance" else 100

    # The first of them: in scope mode the last column is the sample's too, with the dark taken off.
    samples = [values[None] for name, values in export.columns if channel_in(name) == "sample"]
    _, last_column = export.columns[-1]
    signal = samples[0] if samples else last_column[None]
    if quantity == "counts" and samples and "reference" in channels:
        dark = channels.get("dark", 0)
        # Without a reference, the column holds zeros or repeats the dark.
        values = ratio(signal - dark, channels["reference"] - dark)
        if values is not None:
            quantity = "reflectance"
            full_scale = 1
    first_line = export.header[0]
    return Scans(
        wavelengths_nm=export.wavelengths_nm,
        signal=signal,
        values=values,
        quantity=quantity,
        instrument=f"Avantes {export.setting('Data measured with spectrometer[^:]*:')}".strip(),
        times=[""],
        comments=["" if first_line.startswith("Integration time") else first_line],
        exposure=export.setting("Integration time[^:]*:").removesuffix("ms").strip(),
        full_scale=full_scale,
    )
