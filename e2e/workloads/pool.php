<?php
// As under php-fpm: a master that has left the foreground, and a worker that shares its code.
function grind(int $x): int
{
    for ($i = 0; $i < 100000; $i++) {
        $x = ($x * 31 + $i) & 0xffff;
    }
    return $x;
}

if (pcntl_fork() === 0 && pcntl_fork() === 0) {
    file_put_contents('worker', getmypid());
    echo "hot\n";
    for ($x = 1; ; ) {
        $x = grind($x);
    }
}
pcntl_wait($status);
