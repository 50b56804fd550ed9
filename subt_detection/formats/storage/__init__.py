"""The files that bags are stored in. Each is read as a stream, and as far as it goes if it was cut short."""
