# A Livox Mid-360 with FAST-LIO; docs/setups.md has the drivers' side. Measure the body on your robot.
/**:
  ros__parameters:
    lidar_topics: [/livox/lidar]
    rgbd_topics: [none]
    fixed_frame: camera_init

    # FAST-LIO's body is the IMU, which is inside the LiDAR, 0.6 m above the floor here. The mount is its extrinsic_T.
    base_frame: body
    static_transforms:
      - body livox_frame -0.011 -0.02329 0.04412 0 0 0
    body_min_m: [-0.5, -0.35, -0.55]
    body_max_m: [0.5, 0.35, 0.4]
