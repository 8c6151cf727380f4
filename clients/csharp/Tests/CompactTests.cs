using Waystride.V1;

namespace Waystride.Tests
{
    internal static class CompactTests
    {
        public static void EachCompactFrameGivesItsPlainOne()
        {
            string[] lines = File.ReadAllLines(Path.Combine(Root, "clients/vectors/frames.pairs"));
            That(lines.Length >= 50);
            foreach (byte[][] forms in lines.Select(line => line.Split(' ').Select(Convert.FromBase64String).ToArray()))
            {
                foreach (byte[] bytes in forms)
                {
                    Same(CompactFrame.Parser.ParseFrom(bytes).Expand(), ServerFrame.Parser.ParseFrom(forms[1]));
                }
            }
        }

        public static void RecordsThatAreNotWholeAreRefused()
        {
            uint[][] all = [[1], [8], [322, 7, 0, 1001], [66, 7, uint.MaxValue, 1, 1], [3, 7, 0, 0, 0, 0]];
            foreach (uint[] records in all)
            {
                var frame = new CompactFrame { TimeMs = 1000, Events = { new SceneEvent { Pong = new Pong() } }, Records = { records } };
                Throws<InvalidDataException>(() => frame.Expand());
            }
        }
    }
}
