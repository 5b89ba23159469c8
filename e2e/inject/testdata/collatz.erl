%% Follows Collatz sequences for a second: search -> steps.
-module(collatz).
-export([main/0]).

steps(1) -> 0;
steps(N) when N rem 2 =:= 0 -> 1 + steps(N div 2);
steps(N) -> 1 + steps(3 * N + 1).

search(N, Best, Deadline) ->
    case N rem 1000 =:= 0 andalso erlang:monotonic_time(millisecond) > Deadline of
        true -> Best;
        false -> search(N + 1, max(Best, steps(N)), Deadline)
    end.

main() ->
    search(1, 0, erlang:monotonic_time(millisecond) + 1000),
    halt().
