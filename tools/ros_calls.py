"""Real ROS 2 nodes that make every kind of call, to be recorded between two hosts: `ros_calls.py server|client`.

The client prints its own account of the calls as JSON, which is the recording's truth. Both need rclpy and test_msgs.
"""

import json
import sys
import threading
import time

import rclpy
from lifecycle_msgs.msg import Transition, TransitionEvent
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import Log, ParameterEvent, SetParametersResult
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import MultiThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger
from test_msgs.action import Fibonacci

SERVER_SECONDS = 14
#: A goal's `order` tells the server what to do with it.
SUCCEED, ABORT, REJECT, CANCEL = 3, 2, 0, 50
OUTCOMES = {4: "succeeded", 5: "canceled", 6: "aborted"}


class Base(Node):
    def __init__(self):
        super().__init__("base", namespace="robot")
        group = ReentrantCallbackGroup()
        self.declare_parameter("speed", 1.0)
        self.add_on_set_parameters_callback(lambda new: SetParametersResult(successful=new[0].value < 5))
        self.create_service(SetBool, "brake", self.brake, callback_group=group)
        self.create_service(Trigger, "dump", lambda *_: Trigger.Response(message="x" * 70_000), callback_group=group)
        self.create_service(Trigger, "hang", lambda *_: time.sleep(60), callback_group=group)
        self.action = ActionServer(
            self,
            Fibonacci,
            "count",
            self.count,
            callback_group=group,
            goal_callback=lambda goal: GoalResponse.REJECT if goal.order == REJECT else GoalResponse.ACCEPT,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def brake(self, request, _):
        time.sleep(0.4 if request.data else 0)
        return SetBool.Response(success=True, message="on" if request.data else "off")

    def count(self, goal):
        for step in range(goal.request.order):
            time.sleep(0.2)
            if goal.is_cancel_requested:
                goal.canceled()
                return Fibonacci.Result()
            goal.publish_feedback(Fibonacci.Feedback(sequence=[step]))
        time.sleep(0.1)
        if goal.request.order == ABORT:
            self.get_logger().error("the wheels are blocked")
            goal.abort()
        else:
            goal.succeed()
        return Fibonacci.Result(sequence=[0, 1, 1])


class Camera(LifecycleNode):
    def __init__(self):
        super().__init__("camera", namespace="robot")

    def on_activate(self, _):
        self.get_logger().error("no device at /dev/video0")
        return TransitionCallbackReturn.FAILURE


def wait(future, seconds=3):
    deadline = time.monotonic() + seconds
    while not future.done() and time.monotonic() < deadline:
        time.sleep(0.002)
    return future.result()


class Mission(Node):
    def __init__(self):
        super().__init__("mission")
        self.account = []
        for kind, topic in (Log, "/rosout"), (ParameterEvent, "/parameter_events"):
            self.create_subscription(kind, topic, lambda _: None, 100)
        self.create_subscription(TransitionEvent, "/robot/camera/transition_event", lambda _: None, 10)
        self.action = ActionClient(self, Fibonacci, "/robot/count")

    def client(self, kind, name):
        client = self.create_client(kind, name)
        client.wait_for_service()
        time.sleep(0.2)
        return client

    def call(self, client, request):
        row = {"name": client.srv_name, "client": "/mission", "outcome": "unanswered", "duration": None}
        self.account.append(row)
        start, future = time.monotonic(), client.call_async(request)
        future.add_done_callback(lambda _: row.update(outcome="answered", duration=round(time.monotonic() - start, 4)))
        return future

    def goal(self, order, fetches_result=True):
        start, feedback = time.monotonic(), []
        handle = wait(self.action.send_goal_async(Fibonacci.Goal(order=order), feedback.append))
        outcome = "rejected"
        if order == CANCEL:
            time.sleep(0.5)
            handle.cancel_goal_async()
        if handle.accepted and fetches_result:
            outcome = OUTCOMES[wait(handle.get_result_async()).status]
        elif handle.accepted:
            while handle.status not in OUTCOMES:
                time.sleep(0.002)
            outcome = OUTCOMES[handle.status]
        row = {"name": "/robot/count", "client": "/mission", "goal_id": bytes(handle.goal_id.uuid).hex()}
        duration = round(time.monotonic() - start, 4)
        self.account.append({**row, "outcome": outcome, "feedback": len(feedback), "duration": duration})

    def run(self):
        self.call(self.client(Trigger, "/robot/hang"), Trigger.Request())
        # Two clients of one service number their requests alike, and the later call is answered first.
        first, second = self.client(SetBool, "/robot/brake"), self.client(SetBool, "/robot/brake")
        slow = self.call(first, SetBool.Request(data=True))
        time.sleep(0.05)
        wait(self.call(second, SetBool.Request(data=False)))
        wait(slow)
        wait(self.call(self.client(Trigger, "/robot/dump"), Trigger.Request()))
        parameters = self.client(SetParameters, "/robot/base/set_parameters")
        for speed in (2.0, 9.0):
            request = SetParameters.Request(parameters=[Parameter("speed", value=speed).to_parameter_msg()])
            wait(self.call(parameters, request))
        states = self.client(ChangeState, "/robot/camera/change_state")
        for transition in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
            wait(self.call(states, ChangeState.Request(transition=Transition(id=transition))))
        self.action.wait_for_server()
        for order in (SUCCEED, ABORT, REJECT, CANCEL):
            self.goal(order)
        self.goal(SUCCEED, fetches_result=False)
        time.sleep(3)
        print(json.dumps(self.account), flush=True)


def main(role):
    rclpy.init()
    nodes = [Base(), Camera()] if role == "server" else [Mission()]
    executor = MultiThreadedExecutor(4)
    for node in nodes:
        executor.add_node(node)
    threading.Thread(target=executor.spin, daemon=True).start()
    if role == "server":
        time.sleep(SERVER_SECONDS)
    else:
        nodes[0].run()
        time.sleep(SERVER_SECONDS)


if __name__ == "__main__":
    main(sys.argv[1])
