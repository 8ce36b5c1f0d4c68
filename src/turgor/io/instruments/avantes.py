"""Avantes: the text that AvaSoft 7 and 8 export, with the sample, dark and reference counts beside the result."""

from pathlib import Path

from turgor.io.instruments.scans import Scans, read_export
from turgor.io.quantities import channel_in, quantity_in, ratio


def recognises(head: bytes, suffix: str) -> bool:
    return b"Data measured with spectrometer" in head


def read(path: Path) -> Scans:
    export = read_export(path, r"wave\b")
    channels = {channel_in(name): values[None] for name, values in export.columns}
    results = {quantity_in(name): values[None] for name, values in export.columns if not channel_in(name)}
    quantity = next(filter(None, results), "counts")
    # In scope mode the last column is the sample's too, with the dark taken off.
    signal = next((values[None] for name, values in export.columns if channel_in(name) == "sample"), None)
    values, full_scale = results.get(quantity), 1 if quantity == "absorbance" else 100
    if quantity == "counts" and signal is not None and "reference" in channels:
        dark = channels.get("dark", 0)
        # Without a reference, the column holds zeros or repeats the dark.
        if (values := ratio(signal - dark, channels["reference"] - dark)) is not None:
            quantity, full_scale = "reflectance", 1
    return Scans(
        export.wavelengths_nm,
        export.columns[-1][1][None] if signal is None else signal,
        values,
        quantity,
        f"Avantes {export.setting('Data measured with spectrometer[^:]*:')}".strip(),
        [""],
        ["" if export.header[0].startswith("Integration time") else export.header[0]],
        exposure=export.setting("Integration time[^:]*:").removesuffix("ms").strip(),
        full_scale=full_scale,
    )
