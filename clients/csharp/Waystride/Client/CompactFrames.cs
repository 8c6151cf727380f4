#nullable enable
using System.IO;
using Waystride.V1;

namespace Waystride
{
    /// <summary>Reads a <see cref="CompactFrame"/>, whose layout client.proto describes.</summary>
    public static class CompactFrames
    {
        /// <summary>The kinds of record, in the two lowest bits of its head. The fourth fills in the next event.</summary>
        private const uint EventsKind = 0, LeaveKind = 1, MotionKind = 2;

        private const uint HasSpeed = 1 << 4, HasHeights = 1 << 5, HasPointCount = 1 << 6, HasRotation = 1 << 7, HasAge = 1 << 8;

        /// <summary>Turns the records into events. The result takes over the frame's own events, and changes them.</summary>
        /// <exception cref="InvalidDataException">The records are not as the protocol describes them.</exception>
        public static ServerFrame Expand(this CompactFrame frame) => new Reader(frame).Read();

        private static InvalidDataException Malformed() =>
            new InvalidDataException("the frame's compact records are cut short, or do not match its events");

        private struct Reader
        {
            private readonly CompactFrame _frame;
            private int _recordsRead;
            private int _eventsRead;

            /// <summary>That of the last motion.</summary>
            private uint _speed;

            public Reader(CompactFrame frame) => (_frame, _recordsRead, _eventsRead, _speed) = (frame, 0, 0, 0);

            public ServerFrame Read()
            {
                var frame = new ServerFrame { Tick = _frame.Tick, TimeMs = _frame.TimeMs };
                while (_recordsRead < _frame.Records.Count)
                {
                    uint head = Number();
                    if ((head & 3) == EventsKind)
                    {
                        for (uint count = head >> 2; count > 0; count--)
                        {
                            frame.Events.Add(Event());
                        }
                    }
                    else if ((head & 3) == LeaveKind)
                    {
                        frame.Events.Add(new SceneEvent { Leave = new Leave { Unit = Number() } });
                    }
                    else
                    {
                        SceneEvent next = (head & 3) == MotionKind ? new SceneEvent { Motion = new UnitMotion() } : Event();
                        Fill(head, next.Enter is Enter enter ? enter.Motion ??= new UnitMotion() : next.Motion ?? throw Malformed());
                        frame.Events.Add(next);
                    }
                }
                while (_eventsRead < _frame.Events.Count)
                {
                    frame.Events.Add(Event());
                }
                return frame;
            }

            private uint Number() => _recordsRead < _frame.Records.Count ? _frame.Records[_recordsRead++] : throw Malformed();

            private SceneEvent Event() => _eventsRead < _frame.Events.Count ? _frame.Events[_eventsRead++] : throw Malformed();

            /// <summary>The next coordinate, which is written as its difference from the one before.</summary>
            private int Coordinate(int before)
            {
                uint zigzag = Number();
                return unchecked(before + ((int)(zigzag >> 1) ^ -(int)(zigzag & 1)));
            }

            private void Fill(uint head, UnitMotion motion)
            {
                motion.Unit = Number();
                motion.Gait = (Gait)((int)motion.Gait | (int)((head >> 2) & 3));
                motion.Cause = (UnitMotion.Types.Cause)((int)motion.Cause | (int)((head >> 9) & 3));
                motion.Route.Clear();
                int x = 0, y = 0, z = 0;
                for (uint count = (head & HasPointCount) != 0 ? Number() : 2; count > 0; count--)
                {
                    motion.Route.Add(x = Coordinate(x));
                    motion.Route.Add(y = (head & HasHeights) != 0 ? Coordinate(y) : 0);
                    motion.Route.Add(z = Coordinate(z));
                }
                if ((head & HasRotation) != 0)
                {
                    motion.Rotation = Number();
                }
                if ((head & HasAge) != 0)
                {
                    uint ageMs = Number();
                    motion.StartMs = ageMs <= _frame.TimeMs ? _frame.TimeMs - ageMs : throw Malformed();
                }
                motion.Speed = _speed = (head & HasSpeed) != 0 ? Number() : _speed;
            }
        }
    }
}
