#nullable enable
using System;

namespace Waystride.Net
{
    /// <summary>Converts exceptions into text for <see cref="Session.LastError"/>.</summary>
    internal static class Causes
    {
        /// <summary>The innermost exception's message. The outer ones often only refer to it.</summary>
        public static string Of(Exception error) => error.GetBaseException().Message;

        public static string CannotConnect(string address, Exception error) => $"cannot connect to {address}: {Of(error)}";
    }
}
