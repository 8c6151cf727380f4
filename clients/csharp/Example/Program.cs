using Waystride;
using Waystride.V1;

string address = args.Length > 0 ? args[0] : "127.0.0.1:7450";
using var client = new Client(address, new Options(new Hello { Name = "Ada" }) { GiveUpMs = 3000 });
Vec3? start = null;
while (client.Status != Status.Ended && client.NowMs < 30_000)
{
    Thread.Sleep(16); // A game does the rest once a frame.
    client.Update();
    if (client.Hero is not Pilot hero)
    {
        continue;
    }
    hero.Stick(new Vec2(1, 0), client.NowMs);
    start ??= hero.Position(client.NowMs);
    if (hero.Position(client.NowMs).Distance(start.Value) >= 4)
    {
        foreach (var (id, unit) in client.View.Units)
        {
            Console.WriteLine($"{unit.Profile.Kind} {unit.Profile.Name} is at {client.Position(id, client.NowMs)}");
        }
        client.Close();
        return 0;
    }
}
Console.Error.WriteLine(client.LastError ?? "the hero could not walk 4 m");
return 1;
