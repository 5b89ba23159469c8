// An async program with planted costs. Its argument is the number of orders.
using System;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

interface IRule { int Apply(int price); }
class Tax : IRule { [MethodImpl(MethodImplOptions.NoInlining)] public int Apply(int price) => price + 1; }
class Fee : IRule { [MethodImpl(MethodImplOptions.NoInlining)] public int Apply(int price) => price + 2; }
class Gift : IRule { [MethodImpl(MethodImplOptions.NoInlining)] public int Apply(int price) => price - 3; }

static class Checkout
{
    static readonly IRule[] Rules = { new Tax(), new Fee(), new Gift() };

    static async Task<long> PriceAsync(int order)
    {
        await Task.Yield();
        long sum = order;
        for (int i = 0; i < 400000; i++) sum = (sum * 31 + i) % 1000003;
        return sum + Adjust(order);
    }

    // Its calls go through the runtime's stubs.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static int Adjust(int price)
    {
        for (int i = 0; i < 100000; i++) price = Rules[i % 3].Apply(price);
        return price;
    }

    static async Task Main(string[] args)
    {
        await PriceAsync(0);
        Console.WriteLine("hot");
        for (int order = int.Parse(args[0]); order > 0; order--) await PriceAsync(order);
    }
}
