"""A ROS 2 node for generated systems. Its QoS comes from Fast DDS's XML profiles, which are named after each topic.

NEVER_PUBLISH and DISCARD_SUBSCRIPTION each hold the label of an endpoint with which the node makes that mistake.
"""

import os
import threading

import rclpy
import std_msgs.msg
from common import Endpoint, answer, pause, run_until_interrupted, say, start_writing, took, wait_for_start
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_system_default
from rclpy.signals import SignalHandlerOptions
from test_msgs.srv import BasicTypes


def create_service(node: Node, endpoint: Endpoint) -> None:
    def serve(request: BasicTypes.Request, _: BasicTypes.Response) -> BasicTypes.Response:
        if (reply := answer(endpoint, request.string_value)) is None:
            threading.Event().wait()  # the callback blocks, and all the node's other callbacks with it
        return BasicTypes.Response(string_value=reply)

    def take(future: rclpy.Future) -> None:
        if (reply := future.result().string_value).startswith("@"):
            took(endpoint, reply)

    def call(text: str) -> None:
        client.call_async(BasicTypes.Request(string_value=text)).add_done_callback(take)

    name = endpoint.topic.removeprefix("rt")
    if endpoint.role == "server":
        node.create_service(BasicTypes, name, serve)
        known = node.get_subscriptions_info_by_topic(f"rq{name}Request", no_mangle=True)
    else:
        client = node.create_client(BasicTypes, name)
        start_writing(endpoint, call, RuntimeError, client.service_is_ready)
        known = node.get_publishers_info_by_topic(f"rq{name}Request", no_mangle=True)
    say("guid", endpoint.label, bytes(known[0].endpoint_gid[:16]).hex())


def create(node: Node, endpoint: Endpoint) -> None:
    kind = getattr(std_msgs.msg, endpoint.type.split("::")[-1].rstrip("_"))
    topic = endpoint.topic.removeprefix("rt")
    is_discarded = endpoint.label == os.environ.get("DISCARD_SUBSCRIPTION")
    if endpoint.role == "writer":
        publisher = node.create_publisher(kind, topic, qos_profile_system_default)
        if endpoint.label != os.environ.get("NEVER_PUBLISH"):
            start_writing(endpoint, lambda text: publisher.publish(kind(data=text)), RuntimeError)
        known = node.get_publishers_info_by_topic(topic)
    else:
        if is_discarded:
            pause(2000)  # a subscription that is deleted before its node has met another is never announced
        node.create_subscription(kind, topic, lambda message: took(endpoint, message.data), qos_profile_system_default)
        known = node.get_subscriptions_info_by_topic(topic)
    own = next(info for info in known if info.node_name == node.get_name())
    say("guid", endpoint.label, bytes(own.endpoint_gid[:16]).hex())
    if is_discarded:
        node.destroy_subscription(list(node.subscriptions)[-1])


def main() -> None:
    endpoints = wait_for_start()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node, executor = Node(os.environ["NODE"], start_parameter_services=False), SingleThreadedExecutor()
    for endpoint in endpoints:
        (create_service if endpoint.role in ("client", "server") else create)(node, endpoint)
    executor.add_node(node)
    spinning = threading.Thread(target=executor.spin, daemon=True)
    spinning.start()

    def leave() -> None:
        executor.shutdown()
        spinning.join(1)  # while it holds the context, the participant is not deleted and says no goodbye
        node.destroy_node()
        rclpy.shutdown()
        node.context.destroy()

    run_until_interrupted(leave)


if __name__ == "__main__":
    main()
