// Runs every test, or those whose names contain one of the arguments.
using System.Diagnostics;
using System.Globalization;
using Waystride.Tests;

// With this culture, any code that reads or writes numbers by the current culture gives wrong results.
var odd = (CultureInfo)CultureInfo.InvariantCulture.Clone();
(odd.NumberFormat.NumberDecimalSeparator, odd.NumberFormat.NumberGroupSeparator, odd.NumberFormat.NegativeSign) = (",", ".", "\u2212");
CultureInfo.DefaultThreadCurrentCulture = odd;

Action[] tests =
[
    VectorTests.EveryScriptPlaysAlike,
    FramingTests.FramesSurviveASplitAtEveryByte,
    FramingTests.AStreamThatEndsInsideAFrameIsAnError,
    FramingTests.AFrameMayHaveOneMebibyte,
    CompactTests.EachCompactFrameGivesItsPlainOne,
    CompactTests.RecordsThatAreNotWholeAreRefused,
    PilotTests.NumbersRoundAndPrintAsOnTheServer,
    PilotTests.APilotLeavesItsTerrainAlone,
    PilotTests.WildArgumentsDoNoHarm,
    PilotTests.DamagedTerrainsAreRefusedByName,
    RidingTests.RidersAreDrawnOnTheHorseThatTheClientDrives,
    RidingTests.APetIsDrawnOnAHeroThatAnEngineMoves,
    RidingTests.RidersThatDismountStayBehind,
    TrailTests.BadNumbersAreIgnored,
    TrailTests.ATrailHasAtMost32PointsAtAnyFrameRate,
    TrailTests.AStandingCharacterSendsNothing,
    TrailTests.ASyncedPilotIgnoresRouteOrders,
    AttributeTests.AnAttributeIsSetReplacedAndRemoved,
    AttributeTests.AnUpdateKeepsAttributesAndAnEnterHasNone,
    AttributeTests.AnAttributeOfAnUnknownUnitBreaksTheProtocol,
    StampTests.APingHasTheScenesTime,
    StampTests.AMessageIsStampedWithWhatWasDrawnAtTheLastPoll,
    StampTests.AStampsTimeIsNeverBelowZero,
    StampTests.TheGamesOwnStampIsKept,
    StampTests.AMessageWithLittleRoomHasNoStamp,
    DeprecatedTests.TheNamesOfTheFirstReleaseStillWork,
    DetourTests.ADetourRoundsAPillarButNotALongWall,
    DetourTests.AClaimBehindAPillarTakesTheGaitOfTheWayRound,
    ClientTests.ARedirectTakesThePresentScheme,
    ClientTests.BadFramesBecomeTheLastError,
    ClientTests.BadAddressesBecomeTheLastError,
    ClientTests.AFailingTransportBecomesTheLastError,
    ClientTests.OnlyLeavingSaysGoodbye,
    MutationTests.NoFrameMakesASessionThrowOrHang,
    MutationTests.NoBytesMakeAParserThrowOrHang,
    SocketTests.AFloodWaitsItsTurnAndEndsAfterItsLastFrame,
    SocketTests.OversizedAndTextMessagesAreRefused,
    SocketTests.ARefusedConnectionIsNamed,
    SocketTests.RequestsThatCannotLeaveAreBounded,
    BrowserTests.AClientPlaysAndLeavesOnOneThread,
    BrowserTests.AnEndingComesAfterItsFramesAndTheClientReconnects,
    BrowserTests.AFullQueueBecomesTheLastError,
    BrowserTests.OnlyAWebSocketAddressIsAccepted,
    GarbageTests.AFrameOfTheGameMakesLittleGarbage,
    GarbageTests.SyncAllocatesOnlyWhenItSends,
    LiveTests.HonestPlayersOnAMobileLinkAreNeverCorrected,
    LiveTests.TlsWorksAndChecksTheCertificate,
    LiveTests.TheExampleWalksOrFails,
    LiveTrailTests.AJumpIsSeenAndHoveringIsCorrected,
    LiveSampleTests.TheHeroRidesATurningFerryAndObeysACorrection,
    LiveRpgTests.EachAttributeReachesItsAudience,
    LiveRpgTests.AProjectileEntersFliesInAnArcAndLeaves,
    LiveRpgTests.AHeroInStealthIsSeenByItsPartyAlone,
    LiveRpgTests.AStampBecomesItsMessagesViewpoint,
];

int ran = 0, failed = 0;
foreach (Action test in tests)
{
    string name = $"{test.Method.DeclaringType!.Name}.{test.Method.Name}";
    if (args.Length > 0 && !args.Any(name.Contains))
    {
        continue;
    }
    var watch = Stopwatch.StartNew();
    ran++;
    try
    {
        // The limit is there only to turn a hang into a failure.
        That(Task.Factory.StartNew(test, TaskCreationOptions.LongRunning).Wait(TimeSpan.FromMinutes(5)), "it hangs");
        Say($"ok      {name} ({watch.Elapsed.TotalSeconds:0.0} s)");
    }
    catch (Exception error)
    {
        failed++;
        Say($"FAILED  {name}\n{(error as AggregateException)?.InnerException ?? error}");
    }
}
Say($"{ran - failed} passed, {failed} failed, {tests.Length - ran} not asked for");
return failed == 0 && ran > 0 ? 0 : 1;
