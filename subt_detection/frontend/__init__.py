"""The front end turns sweeps into windows: poses, de-skewing, joining, cropping and sensor checks."""
