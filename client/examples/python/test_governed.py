"""What the client does when Charter fails. python_test.go runs this, and the example against a real server."""

import unittest

import grpc
from charter.v1 import action_pb2, action_pb2_grpc, evidence_pb2, evidence_pb2_grpc
from governed import Charter, Denied, Result, Session


class Flaky(action_pb2_grpc.ActionServiceServicer, evidence_pb2_grpc.EvidenceServiceServicer):
    def __init__(self, answers):
        self.answers = answers
        self.call_ids = []
        self.results = []

    async def CheckAction(self, request, context):
        self.call_ids.append(request.call_id)
        answer = self.answers.pop(0)
        if isinstance(answer, grpc.StatusCode):
            await context.abort(answer, "away")
        return action_pb2.CheckActionResponse(effect=answer)

    async def RecordResult(self, request, context):
        self.results.append(request)
        return evidence_pb2.RecordResultResponse()


class GuardTest(unittest.IsolatedAsyncioTestCase):
    async def guard(self, *answers):
        self.flaky, self.ran = Flaky(list(answers)), False
        server = grpc.aio.server()
        action_pb2_grpc.add_ActionServiceServicer_to_server(self.flaky, server)
        evidence_pb2_grpc.add_EvidenceServiceServicer_to_server(self.flaky, server)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        self.addAsyncCleanup(server.stop, None)

        async def run():
            self.ran = True
            return Result(exit_code=None)

        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
            await Session(Charter(channel, "token"), "session", "fleet").guard(action_pb2.Action(tool="Bash"), run)

    async def test_a_retry_repeats_the_call_id_and_an_unknown_exit_code_stays_unknown(self):
        await self.guard(grpc.StatusCode.UNAVAILABLE, action_pb2.EFFECT_ALLOW)
        self.assertTrue(self.ran)
        self.assertEqual(self.flaky.call_ids, [self.flaky.call_ids[0]] * 2)
        self.assertFalse(self.flaky.results[0].HasField("exit_code"))

    async def test_no_clear_permission_is_a_denial(self):
        for answers in ([grpc.StatusCode.UNAVAILABLE] * 4, [grpc.StatusCode.INTERNAL], [99], [0]):
            with self.subTest(answers), self.assertRaises(Denied):
                await self.guard(*answers)
            self.assertFalse(self.ran)
            self.assertEqual(self.flaky.answers, [])
