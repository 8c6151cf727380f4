#nullable enable
using System;

namespace Waystride.Net
{
    /// <summary>Exceptions as <see cref="Session.Trouble"/>.</summary>
    internal static class Causes
    {
        /// <summary>The innermost message, since those around it often say only to look there.</summary>
        public static string Of(Exception error) => error.GetBaseException().Message;

        public static string CannotConnect(string address, Exception error) => $"cannot connect to {address}: {Of(error)}";
    }
}
