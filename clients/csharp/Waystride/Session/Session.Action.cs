#nullable enable
using Waystride.V1;

namespace Waystride
{
    /// <summary>The kinds of <see cref="Session.Action"/>.</summary>
    public enum ActionKind
    {
        /// <summary>Open a connection to the address. Hold the requests that follow until it is open.</summary>
        Connect,

        /// <summary>Send the request.</summary>
        Send,

        /// <summary>
        /// Close the connection after its requests have been sent. Do not report any more of its frames or errors to the
        /// session.
        /// </summary>
        Disconnect,
    }

    public partial class Session
    {
        /// <summary>What a session needs done with its socket. It is nested so that it never hides <c>System.Action</c>.</summary>
        public readonly struct Action
        {
            private Action(ActionKind kind, string? address, ClientFrame? request) => (Kind, Address, Request) = (kind, address, request);

            /// <summary>What to do.</summary>
            public ActionKind Kind { get; }

            /// <summary>Where to connect, for <see cref="ActionKind.Connect"/>.</summary>
            public string? Address { get; }

            /// <summary>What to send, for <see cref="ActionKind.Send"/>.</summary>
            public ClientFrame? Request { get; }

            internal static Action Disconnect => new Action(ActionKind.Disconnect, null, null);

            internal static Action Connect(string address) => new Action(ActionKind.Connect, address, null);

            internal static Action Send(ClientFrame request) => new Action(ActionKind.Send, null, request);
        }
    }
}
