#nullable enable
using System.Threading.Tasks;

namespace Waystride
{
    /// <summary>
    /// One connection, which carries whole encoded frames in order. A game brings its own where <see cref="Transport"/>
    /// cannot work, as in a browser. A <see cref="Client"/> calls it only on the game's thread, and no call may block.
    /// </summary>
    public interface ITransport
    {
        /// <summary>
        /// Why the connection ended or could not be made, in English. It is null until then, and for as long as
        /// <see cref="Receive"/> still has frames to give.
        /// </summary>
        string? Ending { get; }

        /// <summary>Queues a frame, also while the connection is still being made. The array is the transport's to keep.</summary>
        /// <returns>False if too many are waiting, which makes the client give the connection up.</returns>
        bool Send(byte[] frame);

        /// <summary>The next frame that has come, or null if none has.</summary>
        byte[]? Receive();

        /// <summary>Ends the connection once its frames have gone, or after about a second. It is the last call.</summary>
        /// <returns>A task for that, which <see cref="Client.Close"/> blocks on. With no threads, return a completed one.</returns>
        Task Close();
    }
}
