"""Random worlds, seen by a ray-cast LiDAR and labelled automatically."""
