"""From whatever the user has (tables, instrument files, photos, folders, frames or arrays) to Samples."""

from turgor.io.loading import input_files, read, read_chunks

__all__ = ["input_files", "read", "read_chunks"]
