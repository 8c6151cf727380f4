using Reason = Waystride.V1.Closed.Types.Reason;

namespace Waystride.Tests
{
    /// <summary>A client on a transport that the test drives.</summary>
    internal static class ClientTests
    {
        public static void ARedirectTakesThePresentScheme()
        {
            using Client client = Fakes.Playing(out List<FakeTransport> transports, "home:1");
            (Reason Reason, string Told, string Dialled)[] hops =
            [
                (Reason.Redirect, "a:2", "a:2"),
                (Reason.Redirect, "WSS://b:3", "WSS://b:3"),
                (Reason.Redirect, "home:1", "wss://home:1"),
                (Reason.ResumeExpired, "", "home:1"),
            ];
            foreach ((Reason reason, string told, string dialled) in hops)
            {
                FakeTransport old = transports[^1];
                old.Tell(new SceneEvent { Closed = new Closed { Reason = reason, Address = told } });
                client.Update();
                Same((old.IsClosed, transports[^1].Address), (true, dialled));
            }
        }

        public static void BadFramesBecomeTheLastError()
        {
            static byte[] Of(SceneEvent sceneEvent) => Fakes.Frame(sceneEvent).ToByteArray();
            static SceneEvent Control(int id) => new() { Control = new UnitControl { Unit = (uint)id } };
            (byte[] Frame, string Cause)[] cases =
            [
                ([0xff], "unreadable"),
                ([0x1a, 0x7f], "unreadable"),
                (new byte[(1 << 20) + 1], "1048576 bytes"),
                (Of(new() { Leave = new Leave { Unit = 9 } }), "unit 9, which was not in view"),
                (Of(new() { Motion = Fakes.Motion(1, 5) }), "no route"),
                (Of(new() { Enter = new Enter { Motion = Fakes.Motion(1, 0, 0, 0) } }), "while it was in view"),
                (Of(new() { Closed = new Closed { Reason = Reason.TooSlow, Detail = "a\nb" } }), "(too_slow): a\\u000ab"),
                (Of(new() { Closed = new Closed { Reason = (Reason)(-4) } }), "(unspecified)"),
                (Fakes.Frame([.. Enumerable.Range(2, 5000).Select(Control)]).ToByteArray(), "companions"),
            ];
            foreach ((byte[] frame, string cause) in cases)
            {
                using Client client = Fakes.Playing(out List<FakeTransport> transports);
                transports[0].Received.Enqueue(frame);
                client.Update();
                Mentions(client.LastError, cause);
                That(transports[0].IsClosed && client.Hero == null);
            }
        }

        public static void BadAddressesBecomeTheLastError()
        {
            string[] addresses = ["", "nonsense", ":1", "a:", "a:0", "a:-1", "a:65536", "a:1/path", "tls://", "ws://", "ws://[", "http://a:1"];
            foreach (string address in addresses)
            {
                using var client = new Client(address, new Options(new Hello()));
                client.Update();
                Same(client.Status, Status.Reconnecting);
                Mentions(client.LastError, $"cannot connect to {address}: ");
            }
        }

        public static void AFailingTransportBecomesTheLastError()
        {
            (Func<bool>, string)[] cases = [(() => false, "not reading"), (() => throw new IOException("unplugged"), "unplugged")];
            foreach ((Func<bool> accepts, string cause) in cases)
            {
                using Client client = Fakes.Playing(out List<FakeTransport> transports);
                transports[0].Accepts = accepts;
                client.Hero!.Stop(client.NowMs);
                client.Update();
                Mentions(client.LastError, cause);
                That(transports[0].IsClosed);
            }
        }

        public static void OnlyLeavingSaysGoodbye()
        {
            (Action<Client>, bool)[] cases = [(client => client.Close(), true), (client => client.Leave(), true), (_ => { }, false)];
            foreach ((Action<Client> before, bool says) in cases)
            {
                Client client = Fakes.Playing(out List<FakeTransport> transports);
                before(client);
                client.Dispose();
                client.Dispose();
                client.Update();
                Same((transports.Single().IsClosed, transports[0].Sent[^1].Goodbye != null, client.Status), (true, says, Status.Ended));
            }
        }
    }
}
