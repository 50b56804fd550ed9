# A Velodyne with LIO-SAM, and a RealSense; docs/setups.md has the drivers' side. Measure the mounts on your robot.
/**:
  ros__parameters:
    lidar_topics: [/velodyne_points]
    rgbd_topics: [/camera/camera/depth/image_rect_raw]
    path_topic: /lio_sam/mapping/path

    # LIO-SAM's base_link is at the LiDAR, which is 0.6 m above the floor here.
    static_transforms:
      - base_link velodyne 0 0 0 0 0 0
      - base_link camera_link 0.4 0 0.2 0 0.26 0  # ahead of the LiDAR and above it, looking 15 degrees down
    body_min_m: [-0.5, -0.35, -0.6]
    body_max_m: [0.5, 0.35, 0.4]
