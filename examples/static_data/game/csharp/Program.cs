// Prints a recipe and the missions from the client's pack: dotnet run -- PACK [LANGUAGE]
using System;
using GameData;

var tables = Tables.Open(args[0]);
if (args.Length > 1) tables.Language = args[1];

var railgun = tables.Items[ItemsKey.Railgun];
Console.WriteLine($"{railgun.Name}: {railgun.Price} credits");
foreach (var ingredient in railgun.Recipe)
    Console.WriteLine($"  {ingredient.Count} x {ingredient.ItemRef.Name}");

foreach (var mission in tables.Missions)
{
    Console.WriteLine($"{mission.TitleText}, at {mission.StationRef.Name}");
    foreach (var goal in mission.Goals) Console.WriteLine($"  {Describe(goal)}");
}

var cheapest = tables.Items.ByCategoryAndPrice(railgun.Category)[0];
Console.WriteLine($"The cheapest of its kind: {cheapest.Name}");

static string Describe(Goal goal) => goal switch
{
    Goal.Deliver deliver => $"deliver {deliver.Count} x {deliver.ItemRef.Name}",
    Goal.Visit visit => $"visit {visit.SystemRef.Name}",
    _ => "update the game to see this goal",
};
