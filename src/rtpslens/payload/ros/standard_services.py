"""The members of ROS 2's standard services, which rosbags does not carry."""

_RESULT = "bool success\nstring message"
_SET_PARAMETERS = "Parameter[] parameters\n---\n"

STANDARD_SERVICES = {
    "action_msgs/srv/CancelGoal": "GoalInfo goal_info\n---\nint8 return_code\nGoalInfo[] goals_canceling",
    "diagnostic_msgs/srv/AddDiagnostics": f"string load_namespace\n---\n{_RESULT}",
    "diagnostic_msgs/srv/SelfTest": "---\nstring id\nbyte passed\nDiagnosticStatus[] status",
    "example_interfaces/srv/AddTwoInts": "int64 a\nint64 b\n---\nint64 sum",
    "lifecycle_msgs/srv/ChangeState": "Transition transition\n---\nbool success",
    "lifecycle_msgs/srv/GetAvailableStates": "---\nState[] available_states",
    "lifecycle_msgs/srv/GetAvailableTransitions": "---\nTransitionDescription[] available_transitions",
    "lifecycle_msgs/srv/GetState": "---\nState current_state",
    "nav_msgs/srv/GetMap": "---\nOccupancyGrid map",
    "nav_msgs/srv/GetPlan": (
        "geometry_msgs/PoseStamped start\ngeometry_msgs/PoseStamped goal\nfloat32 tolerance\n---\nPath plan"
    ),
    "nav_msgs/srv/LoadMap": "string map_url\n---\nOccupancyGrid map\nuint8 result",
    "nav_msgs/srv/SetMap": "OccupancyGrid map\ngeometry_msgs/PoseWithCovarianceStamped initial_pose\n---\nbool success",
    "rcl_interfaces/srv/DescribeParameters": "string[] names\n---\nParameterDescriptor[] descriptors",
    "rcl_interfaces/srv/GetLoggerLevels": "string[] names\n---\nLoggerLevel[] levels",
    "rcl_interfaces/srv/GetParameterTypes": "string[] names\n---\nuint8[] types",
    "rcl_interfaces/srv/GetParameters": "string[] names\n---\nParameterValue[] values",
    "rcl_interfaces/srv/ListParameters": "string[] prefixes\nuint64 depth\n---\nListParametersResult result",
    "rcl_interfaces/srv/SetLoggerLevels": "LoggerLevel[] levels\n---\nSetLoggerLevelsResult[] results",
    "rcl_interfaces/srv/SetParameters": f"{_SET_PARAMETERS}SetParametersResult[] results",
    "rcl_interfaces/srv/SetParametersAtomically": f"{_SET_PARAMETERS}SetParametersResult result",
    "sensor_msgs/srv/SetCameraInfo": "CameraInfo camera_info\n---\nbool success\nstring status_message",
    "std_srvs/srv/Empty": "---",
    "std_srvs/srv/SetBool": f"bool data\n---\n{_RESULT}",
    "std_srvs/srv/Trigger": f"---\n{_RESULT}",
    "type_description_interfaces/srv/GetTypeDescription": (
        "string type_name\nstring type_hash\nbool include_type_sources\n---\nbool successful\nstring failure_reason\n"
        "TypeDescription type_description\nTypeSource[] type_sources\nKeyValue[] extra_information"
    ),
}
