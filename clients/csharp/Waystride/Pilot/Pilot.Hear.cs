#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using Waystride.Maps;
using Waystride.Movement;
using Waystride.V1;
using Cause = Waystride.V1.UnitMotion.Types.Cause;
using Kind = Waystride.V1.SceneEvent.KindOneofCase;

namespace Waystride
{
    // What a pilot takes from the server's frames.
    public sealed partial class Pilot
    {
        /// <summary>Takes in what a frame says about this unit.</summary>
        public void Hear(ServerFrame frame, long nowMs)
        {
            // The frame may end the ride, or take the mount away from the client.
            _mountPilot = null;
            // Whatever overrules the client comes with the unit's motion, later in the same frame.
            bool overruled = false;
            for (int i = 0; i < frame.Events.Count; i++)
            {
                SceneEvent news = frame.Events[i];
                NoteGround(news, nowMs);
                _abilities.Hear(news, Unit, nowMs);
                switch (news.KindCase)
                {
                    case Kind.Correction when news.Correction.Unit == Unit:
                        (Epoch, overruled, _frozenUntilMs) = (news.Correction.Epoch, true, nowMs + news.Correction.FreezeMs);
                        break;
                    case Kind.Control when news.Control.Unit == Unit:
                        (Epoch, overruled, IsInHand) = (news.Control.Epoch, true, news.Control.Mode == UnitControl.Types.Mode.Client);
                        break;
                    case Kind.Motion when news.Motion.Unit == Unit:
                        HearMotion(news.Motion, false, overruled, nowMs);
                        break;
                    case Kind.Enter when news.Enter.Motion?.Unit == Unit:
                        HearMotion(news.Enter.Motion, true, overruled, nowMs);
                        break;
                    case Kind.Pace when news.Pace.Unit == Unit && _predictsGaits:
                        SetPace(news.Pace.PerMille / 1000.0, nowMs);
                        // The server changed speed a while ago, and has the unit somewhere else by now.
                        if (!overruled && _escort == Escort.None && _motion.IsMoving && !_motion.IsDashing)
                        {
                            ReportOnward(null, nowMs);
                        }
                        break;
                    case Kind.Path when news.Path.Unit == Unit && news.Path.Id == _asked:
                        bool isLed = _escort != Escort.None && news.Path.Outcome == PathAnswer.Types.Outcome.Found;
                        (_escort, _ledTrip) = (isLed ? Escort.Led : Escort.None, Wire.Metres(news.Path.Length));
                        break;
                    case Kind.Dash when news.Dash.Unit == Unit:
                        _grant = (news.Dash.Clone(), nowMs + news.Dash.ValidMs);
                        break;
                }
            }
        }

        private void HearMotion(UnitMotion motion, bool enters, bool overruled, long nowMs)
        {
            _mount = motion.Mount;
            // After a resume, the unit may be in flight, or swimming through shallows.
            bool isNews = enters && motion.Gait.Known() != _motion.Gait && !_motion.IsMoving;
            if (overruled || isNews || !IsInHand)
            {
                Obey(motion, nowMs);
            }
            else if (_escort == Escort.Led)
            {
                KeepTo(motion, nowMs);
            }
            else if (motion.Cause == Cause.Server && !enters && _escort == Escort.None)
            {
                // It met something that the pilot does not know of. A claim settles it.
                ReportOnward(null, nowMs);
            }
            if (!_predictsGaits && motion.Cause != Cause.Forced)
            {
                SetPace(Wire.Metres(motion.Speed), nowMs);
            }
        }

        private void SetPace(double pace, long nowMs)
        {
            if (pace != _motion.Pace)
            {
                _reported?.Shown.CatchUp(nowMs, _ground);
                _reported?.Shown.Alter(nowMs, pace, _ground);
                _motion.CatchUp(nowMs, _ground);
                _motion.Alter(nowMs, pace, _ground);
            }
        }

        /// <summary>Keeps the terrain in step with the obstacles, and with the buildings in view.</summary>
        private void NoteGround(SceneEvent news, long nowMs)
        {
            IList<ulong> none = Array.Empty<ulong>();
            switch (news.KindCase)
            {
                case Kind.Obstacle:
                    Replace(news.Obstacle.Closed ? none : news.Obstacle.Spans, news.Obstacle.Closed ? news.Obstacle.Spans : none, nowMs);
                    break;
                case Kind.Enter when news.Enter.Motion != null:
                    NoteBuilding(news.Enter.Motion.Unit, news.Enter.Blocks, nowMs);
                    break;
                case Kind.Update when news.Update.Profile != null:
                    NoteBuilding(news.Update.Unit, news.Update.Profile.Blocks, nowMs);
                    break;
                case Kind.Leave:
                    NoteBuilding(news.Leave.Unit, none, nowMs);
                    break;
            }
        }

        private void NoteBuilding(uint unit, IList<ulong> blocks, long nowMs)
        {
            _buildings.Remove(unit, out ulong[]? old);
            if (unit != 0 && blocks.Count > 0)
            {
                _buildings[unit] = blocks.ToArray();
            }
            Replace(old ?? Array.Empty<ulong>(), blocks, nowMs);
        }

        private void Replace(IList<ulong> opened, IList<ulong> closed, long nowMs)
        {
            if (opened.Count == 0 && closed.Count == 0)
            {
                return;
            }
            _motion.CatchUp(nowMs, _ground);
            Terrain.Reopen(opened);
            Terrain.Close(closed);
            if (_motion.Route.Stop(_motion.Distance(nowMs), Terrain) is double distance)
            {
                _motion.Cut(distance, nowMs, _ground);
                _rest.Clear();
            }
        }

        /// <summary>Takes a route that the server has found as the unit's own.</summary>
        private void KeepTo(UnitMotion motion, long nowMs)
        {
            if (!(Route.Of(motion) is Route route))
            {
                return;
            }
            // A route that is told again, at a change of gait, must not take the unit back to there.
            Vec3 here = Position(nowMs);
            double passed = route.Nearest(here);
            if (passed > 0 && route.Position(passed).Distance(here) <= _ground.Rules.Tolerance)
            {
                List<Vec3> rest = route.Points(passed, route.Length);
                rest.RemoveAt(0);
                route = new Route(route.Position(passed), route.IsFlown, rest);
            }
            _owesStop = true;
            Stride stride = StrideAt(nowMs);
            stride.SetOff(_ledTrip, _ground.Rules);
            _motion = new Motion(route, stride, _motion.Pace, nowMs, _ground);
        }

        /// <summary>Drops whatever the unit was doing, for a motion of the server's.</summary>
        private void Obey(UnitMotion motion, long nowMs)
        {
            if (!(Route.Of(motion) is Route route))
            {
                return;
            }
            Stride stride = Stride.Placed(motion.Gait == Gait.Swim ? Surface.Deep : Surface.Dry, motion.Gait == Gait.Fly);
            stride.Dash = new Dash(double.PositiveInfinity, Wire.Metres(motion.Speed));
            _motion = new Motion(route, stride, _motion.Pace, nowMs, _ground);
            _facing = motion.HasRotation ? motion.Rotation : _facing;
            (_reported, _course, _leap, _escort, _owesStop) = (null, null, null, Escort.None, false);
            _writer = null;
            _abilities.EndDash();
            _requests.Clear();
            _rest.Clear();
        }
    }
}
